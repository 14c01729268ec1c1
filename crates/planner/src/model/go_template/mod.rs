//! Go templates, as Cluster API runs them for a ClusterClass's patches.

mod constraints;
mod sprig;
mod tree;
mod values;

use std::fmt;
use std::sync::{Arc, LazyLock};

use gotmpl::TemplateError;
use gotmpl::parse::{Node, Parser};
use serde_json::Value;

use super::memo::Memo;
use tree::Survey;

const ROOT: &str = "template";
/// More than an object that holds the output could have.
const LONGEST_OUTPUT: usize = 2 << 20;
const MOST_ITERATIONS: u64 = 100_000;
/// What Helm's templates have, or what depends on the time or the host, and Cluster API's do not have.
const ABSENT: [&str; 11] =
    ["toYaml", "fromYaml", "include", "tpl", "required", "lookup", "now", "date", "env", "uuidv4", "randAlphaNum"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    /// It fails in Cluster API too.
    Invalid(String),
    /// With the function that capx cannot evaluate.
    Unsupported(String),
}

/// The way to a value among the variables. The empty one stands for all of them.
pub(crate) type Path = Vec<String>;

pub(crate) struct Template {
    parsed: Result<gotmpl::Template, Failure>,
    /// All that its output can depend on.
    pub reads: Vec<Path>,
}

impl Template {
    pub fn parse(text: &str) -> Arc<Self> {
        static TEMPLATES: Memo<Template> = Memo::new();
        TEMPLATES.get(text, Self::new)
    }

    fn new(text: &str) -> Self {
        static FUNCTIONS: LazyLock<gotmpl::Template> =
            LazyLock::new(|| sprig::add_to(gotmpl::Template::new("")).max_range_iters(MOST_ITERATIONS));
        let (mut root, definitions) = match Parser::new(text, "{{", "}}").and_then(Parser::parse) {
            Ok(trees) => trees,
            Err(error) => return Self { parsed: Err(Failure::Invalid(error.to_string())), reads: Vec::new() },
        };
        if !is_balanced(text) {
            let problem = "an if, range, with or define lacks its {{ end }}, or has one too many";
            return Self { parsed: Err(Failure::Invalid(problem.into())), reads: Vec::new() };
        }
        let (mut survey, mut template) = (Survey::default(), FUNCTIONS.clone());
        survey.prepare(&mut root, true);
        for mut definition in definitions {
            survey.prepare(&mut definition.body, false);
            template = template.add_parse_tree(&definition.name, definition.body);
        }
        let absent = ABSENT.into_iter().find(|name| survey.functions.contains(*name));
        let parsed = match (absent, sprig::lacked(&survey)) {
            (Some(name), _) => Err(Failure::Invalid(format!("Cluster API's templates have no function {name}"))),
            (None, Some(name)) => Err(Failure::Unsupported(name)),
            (None, None) => Ok(template.add_parse_tree(ROOT, root)),
        };
        Self { parsed, reads: Vec::from_iter(survey.reads) }
    }

    /// Why Cluster API refuses a class that holds it.
    pub fn syntax_error(&self) -> Option<&str> {
        if let Err(Failure::Invalid(error)) = &self.parsed { Some(error) } else { None }
    }

    /// The output, read as YAML.
    pub fn render(&self, variables: &Value) -> Result<Value, Failure> {
        // The reader's message would quote the output, which may be secret.
        capx_manifest::read_value("", self.text(variables)?.as_bytes())
            .map_err(|_| Failure::Invalid("its output is not YAML".into()))
    }

    fn text(&self, variables: &Value) -> Result<String, Failure> {
        let is_read = |name: &str| self.reads.iter().any(|path| path.first().is_none_or(|root| root == name));
        let read = variables.as_object().into_iter().flatten().filter(|(name, _)| is_read(name));
        let mut output = Output(String::new());
        let template = self.parsed.as_ref().map_err(Failure::clone)?;
        template.execute_template_fmt(&mut output, ROOT, &values::map_of(read)).map_err(|error| match error {
            TemplateError::UndefinedFunction(name) => Failure::Unsupported(name),
            TemplateError::RangeIterLimit | TemplateError::RecursionLimit => Failure::Unsupported("a long loop".into()),
            _ if output.0.len() > LONGEST_OUTPUT => Failure::Invalid("its output is larger than any object".into()),
            error => Failure::Invalid(error.to_string()),
        })?;
        Ok(output.0)
    }
}

/// The parser lets a block run to the end of the text, and Go's does not. Text that is added must land outside all.
fn is_balanced(text: &str) -> bool {
    const LAST: char = '\u{e000}';
    let Ok((root, _)) = Parser::new(&format!("{text}{LAST}"), "{{", "}}").and_then(Parser::parse) else { return false };
    matches!(root.nodes.last(), Some(Node::Text(last)) if last.text.ends_with(LAST))
}

/// `None` where the template fails, or needs what capx lacks.
pub fn fill(template: &str, values: &Value) -> Option<String> {
    Template::parse(template).text(values).ok()
}

struct Output(String);

impl fmt::Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_OUTPUT { Err(fmt::Error) } else { Ok(()) }
    }
}
