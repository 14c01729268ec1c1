//! A Helm chart, rendered with `helm template`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use capx_manifest::{Origin, PackedFile, ReadError};
use serde_json::{Value, json};

use super::inputs::Inputs;
use super::kustomize::{KUSTOMIZATION_FILES, kustomize};
use super::run::Build;
use super::{Omission, Rigour, origins};
use crate::path::{Place, clean};
use crate::tree::Tree;
use crate::{ContentId, Error, HelmOptions, Options, limits};

pub const CHART_FILE: &str = "Chart.yaml";

const SUBCHARTS: &str = "charts";

/// How an engine installs a chart.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Release {
    pub name: String,
    pub namespace: String,
    /// The content of each values file. A later one wins.
    pub values: Vec<Vec<u8>>,
    /// Each `--set` flag, without its dashes, and its `KEY=VALUE`.
    pub assignments: Vec<(&'static str, String)>,
    /// Kustomizations without resources, each applied to the output in turn.
    pub post_renderers: Vec<Value>,
}

/// The options, with the values files read from the same source as the chart.
pub(crate) struct Values {
    arguments: Vec<String>,
    files: Vec<Vec<u8>>,
    post_renderers: Vec<Value>,
}

impl From<Release> for Values {
    fn from(release: Release) -> Self {
        let own = [("namespace", release.namespace), ("name-template", release.name)];
        let arguments = own.into_iter().chain(release.assignments).map(|(flag, text)| format!("--{flag}={text}"));
        Self { arguments: arguments.collect(), files: release.values, post_renderers: release.post_renderers }
    }
}

impl Values {
    /// `read` gives `None` for a file that is to be left out.
    pub fn read(
        options: &HelmOptions,
        mut read: impl FnMut(&Path) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<Arc<Self>, Error> {
        let files = options.values.iter().filter_map(|path| read(path).transpose()).collect::<Result<_, _>>()?;
        let mut arguments = vec![format!("--namespace={}", options.namespace.as_deref().unwrap_or("default"))];
        arguments.extend(options.release.iter().map(|release| format!("--name-template={release}")));
        arguments.extend(options.set.iter().map(|assignment| format!("--set={assignment}")));
        Ok(Arc::new(Self { arguments, files, post_renderers: Vec::new() }))
    }
}

pub(crate) struct Chart {
    directory: Place,
    inputs: Inputs,
    values: Arc<Values>,
    /// The `file://` dependencies, by the names that Helm's output has for them.
    dependencies: Vec<(PathBuf, Place)>,
    pub omissions: Vec<Omission>,
}

impl Chart {
    /// `None` for a library chart, which renders nothing.
    pub fn find(tree: &Tree, directory: &Place, values: Arc<Values>) -> Result<Option<Self>, Error> {
        if metadata(tree, directory)?["type"] == "library" {
            return Ok(None);
        }
        let (chart, error) = Self::survey(tree, directory, values, Rigour::Strict);
        error.map_or(Ok(Some(chart)), Err)
    }

    /// As much as can be found, and what stopped the search.
    pub fn survey(tree: &Tree, directory: &Place, values: Arc<Values>, rigour: Rigour<'_>) -> (Self, Option<Error>) {
        let (inputs, dependencies, omissions) = Default::default();
        let mut chart = Self { directory: directory.clone(), inputs, values, dependencies, omissions };
        let error = chart.add(tree, directory, [Path::new(""); 2], rigour).err();
        (chart, error)
    }

    /// The build finds it at `at`, and Helm calls it `alias`.
    fn add(&mut self, tree: &Tree, chart: &Place, [at, alias]: [&Path; 2], rigour: Rigour<'_>) -> Result<(), Error> {
        if self.dependencies.len() > limits::DEPTH {
            return Err(Error::TooManyFiles { path: chart.shown().into() });
        }
        self.inputs.add_directory(tree, chart, (&self.directory.real, at), rigour)?;
        let (mut metadata, omitted) = (metadata(tree, chart)?, self.omissions.len());
        let subcharts = chart.join(SUBCHARTS);
        let held = tree.resolve(&subcharts)?.map(|it| tree.children(&it.place)).transpose()?.unwrap_or_default();
        let held = held.iter().map(|(name, _)| name).filter(|name| !rigour.skips(&subcharts.real.join(name)));
        let held = Vec::from_iter(held.map(|name| name.to_string_lossy()));

        let mut kept = Vec::new();
        for dependency in metadata["dependencies"].as_array().into_iter().flatten() {
            let [name, repository] = ["name", "repository"].map(|key| dependency[key].as_str().unwrap_or_default());
            let is_archive =
                |rest: &str| rest.trim_start_matches(['-', 'v']).starts_with(|it: char| it.is_ascii_digit());
            let is_held = held.iter().filter_map(|it| it.strip_prefix(name)).any(|it| it.is_empty() || is_archive(it));
            match repository.strip_prefix("file://") {
                _ if is_held || repository.is_empty() || name.contains(['/', '\\']) => {}
                Some(path) => {
                    let wanted = chart.join(path);
                    let wanted = Place { shown: clean(&wanted.shown), real: clean(&wanted.real) };
                    let found = tree.resolve(&wanted)?.ok_or(Error::NotFound { path: wanted.shown })?.place;
                    if !tree.is_in_source(&found.real, &chart.real) {
                        return Err(Error::Escapes { path: found.shown });
                    }
                    let alias = alias.join(SUBCHARTS).join(dependency["alias"].as_str().unwrap_or(name));
                    self.inputs.is_rearranged = true;
                    self.dependencies.push((alias.clone(), found.clone()));
                    self.add(tree, &found, [&at.join(SUBCHARTS).join(name), &alias], rigour)?;
                }
                None if rigour.is_lenient() => {
                    self.omissions.push(Omission::RemoteChart(name.to_owned()));
                    continue;
                }
                None => {}
            }
            kept.push(dependency.clone());
        }
        if self.omissions.len() > omitted {
            metadata["dependencies"] = kept.into();
            self.inputs.stand_in(self.directory.real.join(at).join(CHART_FILE), metadata.to_string().into_bytes());
        }
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = &Place> {
        self.inputs.files()
    }

    /// The real paths of the charts that it brings in.
    pub fn includes(&self) -> impl Iterator<Item = &Path> {
        self.dependencies.iter().map(|(_, place)| place.real.as_path())
    }

    pub fn id(&self, tree: &Tree) -> Result<Option<ContentId>, Error> {
        let Values { arguments, files, post_renderers } = &*self.values;
        let files: Option<Vec<_>> = files.iter().map(|bytes| ContentId::of(bytes)).collect();
        files.map_or(Ok(None), |files| {
            self.inputs.id(tree, &format!("chart {arguments:?} {files:?} {post_renderers:?}"), |_| true)
        })
    }

    /// The output, and the objects in it.
    pub fn render(&self, tree: &Tree, options: &Options) -> Result<(Vec<u8>, PackedFile), Error> {
        let shown = self.directory.shown();
        let exposed = self.inputs.expose(tree, &self.directory, &[])?;
        let mut values_files = Vec::new();
        for bytes in &self.values.files {
            let file = tempfile::Builder::new().prefix("capx-values-").tempfile().map_err(Error::io(shown))?;
            fs::write(&file, bytes).map_err(Error::io(shown))?;
            values_files.push(file);
        }
        let configure = |command: &mut Command| {
            command
                .args(["template", "--include-crds", "--skip-tests"])
                .arg(&exposed.directory)
                .args(&self.values.arguments);
            for file in &values_files {
                command.arg("--values").arg(file.path());
            }
        };
        let build = Build { shown, scratch: exposed.root.as_deref(), options };
        let output = build.run("helm", configure)?.ok_or_else(|| Error::NoHelm { path: shown.into() })?;

        let templates = Templates::of(&output, self);
        let mut file = PackedFile::read("", &output)
            .map_err(|error| ReadError { origin: templates.origin(error.origin.line), problem: error.problem })?;
        file.documents.iter_mut().for_each(|document| document.origin = templates.origin(document.origin.line));
        self.values.post_renderers.iter().try_fold((output, file), |it, renderer| post_render(&build, it, renderer))
    }
}

fn metadata(tree: &Tree, chart: &Place) -> Result<Value, Error> {
    let file = chart.join(CHART_FILE);
    let file = tree.resolve(&file)?.ok_or(Error::BrokenLink { path: file.shown })?.place;
    Ok(capx_manifest::read_value(&file.name(), &tree.read(&file)?)?)
}

type Rendered = (Vec<u8>, PackedFile);

fn post_render(build: &Build<'_>, (output, sources): Rendered, renderer: &Value) -> Result<Rendered, Error> {
    const RENDERED: &str = "rendered.yaml";
    let io_error = Error::io(build.shown);
    let directory = tempfile::Builder::new().prefix("capx-build-").tempdir().map_err(&io_error)?;
    let mut settings = capx_manifest::Object(renderer.clone());
    settings.set("resources", json!([RENDERED]));
    fs::write(directory.path().join(RENDERED), output).map_err(&io_error)?;
    fs::write(directory.path().join(KUSTOMIZATION_FILES[0]), settings.0.to_string()).map_err(&io_error)?;
    let output = kustomize(&Build { scratch: Some(directory.path()), ..*build }, directory.path(), true)?;
    let fallback = Origin::new(&build.shown.to_string_lossy(), 0);
    let mut file = PackedFile::read(&fallback.file, &output)?;
    origins::trace(&mut file.documents, &sources.documents, &fallback);
    Ok((output, file))
}

/// Helm's `# Source: CHART/PATH` comments, with the lines of the output that they are on.
struct Templates<'c> {
    chart: &'c Chart,
    starts: Vec<(usize, String)>,
}

impl<'c> Templates<'c> {
    fn of(output: &[u8], chart: &'c Chart) -> Self {
        let start = |(index, line): (usize, &str)| {
            Some((index + 1, line.strip_prefix("# Source: ")?.split_once('/')?.1.to_owned()))
        };
        Self { chart, starts: String::from_utf8_lossy(output).lines().enumerate().filter_map(start).collect() }
    }

    /// Without a line, since a template's lines are not those of its output.
    fn origin(&self, output_line: usize) -> Origin {
        let before = &self.starts[..self.starts.partition_point(|(line, _)| *line <= output_line)];
        let template = Path::new(before.last().map_or(CHART_FILE, |(_, template)| template));
        let mut dependencies = self.chart.dependencies.iter().rev();
        let of_dependency =
            dependencies.find_map(|(alias, chart)| Some(chart.join(template.strip_prefix(alias).ok()?)));
        Origin::new(&of_dependency.unwrap_or_else(|| self.chart.directory.join(template)).name(), 0)
    }
}
