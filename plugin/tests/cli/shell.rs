//! How the program behaves towards its surroundings.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Stdio;

use crate::support::{CAPX, Workspace, run};

#[test]
fn offline_commands_open_no_connection() {
    let workspace = Workspace::with_example("kustomize");
    workspace.commit();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let kubeconfig = format!(
        "current-context: own\ncontexts: [{{name: own, context: {{cluster: own}}}}]\n\
         clusters: [{{name: own, cluster: {{server: 'http://{}'}}}}]\n",
        listener.local_addr().unwrap()
    );
    workspace.write(".kube/config", kubeconfig);
    for verb in ["check", "render", "wrap", "plan --base HEAD", "plan --base old/base"] {
        workspace.capx(&format!("{verb} -f new/base")).exits(0);
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    workspace.capx("plan -f new/base --request-timeout 1s").fails_with("to plan offline, give --base");
    assert!(listener.accept().is_ok());
}

#[test]
fn what_cannot_run_exits_2() {
    let workspace = Workspace::with_example("plain");
    for verb in ["check", "render", "wrap", "plan --base old"] {
        workspace.capx(&format!("{verb} -f nowhere")).fails_with("nowhere: no such file");
    }
    workspace.write("config.yaml", "bastions: 1\n");
    workspace.plan("--config config.yaml").fails_with("config.yaml: ");
    workspace.plan("--stall-after soon").fails_with("such as 90s");
    workspace.capx("--version").exits(0).says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn control_characters_from_files_never_reach_the_terminal() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "t3.large", r#""${A}\e[2J\x9b\a""#);
    workspace.edit("new/batch.yaml", "name: demo-batch", r#"name: "\e]0;title\x9b\a""#);
    workspace.edit("new/batch.yaml", "v1.33.4", "v1.32.0");
    let plans = ["", " -o json", " -o yaml", " -o markdown"].map(|format| format!("plan --base old{format}"));
    for verb in plans.iter().map(String::as_str).chain(["check", "check -o json", "render", "wrap", "wrap -o json"]) {
        let ran = run(workspace.command(CAPX).args(verb.split(' ')).args(["-f", "new"]).env("CLICOLOR_FORCE", "1"), "");
        let output = ran.stdout + &ran.stderr;
        assert!(!output.is_empty());
        assert!(!["\x1b[2J", "\x1b]", "\u{9b}", "\x07"].iter().any(|raw| output.contains(raw)), "{verb}: {output:?}");
    }
}

#[test]
fn colour_is_for_terminals() {
    let workspace = Workspace::with_example("plain");
    let check = |variables: &[&str]| {
        run(workspace.command(CAPX).args(["check", "-f", "new"]).envs(variables.iter().map(|it| (it, "1"))), "")
    };
    check(&[]).never_says("\x1b");
    check(&["CLICOLOR_FORCE"]).says("\x1b[1m");
    check(&["CLICOLOR_FORCE", "NO_COLOR"]).never_says("\x1b");
}

#[test]
fn a_closed_pipe_is_met_with_silence() {
    let workspace = Workspace::with_example("plain");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        workspace.command(CAPX).args(["render", "-f", "new"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8(output.stderr).unwrap().as_str()), (Some(2), ""));
}

#[test]
#[cfg(unix)]
fn kubectl_and_shells_complete_commands_flags_and_values() {
    let workspace = Workspace::with_example("plain");
    let helper = workspace.path("kubectl_complete-capx");
    std::os::unix::fs::symlink(CAPX, &helper).unwrap();
    let path = std::env::join_paths([workspace.path(""), std::path::Path::new(CAPX).parent().unwrap().into()]).unwrap();
    let complete = |words: &str| {
        let mut kubectl = workspace.command(capx_sandbox::Program::Kubectl.path().unwrap());
        run(kubectl.env("PATH", &path).args(["__complete", "capx"]).args(words.split(' ')), "").exits(0).stdout
    };
    assert_eq!(complete("pl"), "plan\n:4\n");
    assert_eq!(complete("plan --max"), "--max-replacements\n--max-removals\n:4\n");
    assert_eq!(complete("plan -o "), "json\nyaml\nmarkdown\ngithub\ngitlab\n:4\n");
    assert_eq!(complete("check -f new/wo"), "new/workers.yaml\n:4\n");

    workspace.write("completion.bash", workspace.capx("completion bash").exits(0).stdout);
    run(workspace.command("bash").args(["-c", ". ./completion.bash && complete -p kubectl-capx"]), "").exits(0);
}
