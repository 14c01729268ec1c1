//! A Helm chart, rendered with `helm template`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use capx_manifest::{Document, Origin, ReadError};

use super::inputs::Inputs;
use super::run::Build;
use crate::path::Place;
use crate::tree::Tree;
use crate::{ContentId, Error, HelmOptions, Options};

pub(crate) const CHART_FILE: &str = "Chart.yaml";

/// The options, with the values files read from the same source as the chart.
pub(crate) struct Values {
    arguments: Vec<String>,
    files: Vec<Vec<u8>>,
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
        Ok(Arc::new(Self { arguments, files }))
    }
}

pub(crate) struct Chart {
    directory: Place,
    inputs: Inputs,
    values: Arc<Values>,
}

impl Chart {
    /// `None` for a library chart, which renders nothing.
    pub fn find(tree: &Tree, directory: &Place, values: Arc<Values>) -> Result<Option<Self>, Error> {
        let file = directory.join(CHART_FILE);
        let file = tree.resolve(&file)?.ok_or(Error::BrokenLink { path: file.shown })?.place;
        if capx_manifest::read_value(&file.name(), &tree.read(&file)?)?["type"] == "library" {
            return Ok(None);
        }
        let mut inputs = Inputs::default();
        inputs.add_directory(tree, directory)?;
        Ok(Some(Self { directory: directory.clone(), inputs, values }))
    }

    pub fn id(&self, tree: &Tree) -> Result<Option<ContentId>, Error> {
        let files: Option<Vec<_>> = self.values.files.iter().map(|bytes| ContentId::of(bytes)).collect();
        files.map_or(Ok(None), |files| self.inputs.id(tree, &format!("chart {:?} {files:?}", self.values.arguments)))
    }

    /// The output, and the objects in it.
    pub fn render(&self, tree: &Tree, options: &Options) -> Result<(Vec<u8>, Vec<Document>), Error> {
        let shown = self.directory.shown();
        let exposed = self.inputs.expose(tree, &self.directory)?;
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

        let templates = Templates::of(&output, &self.directory);
        let mut documents = capx_manifest::read("", &output)
            .map_err(|error| ReadError { origin: templates.origin(error.origin.line), problem: error.problem })?;
        documents.iter_mut().for_each(|document| document.origin = templates.origin(document.origin.line));
        Ok((output, documents))
    }
}

/// Helm's `# Source: CHART/PATH` comments, with the lines of the output that they are on.
struct Templates<'c> {
    chart: &'c Place,
    starts: Vec<(usize, String)>,
}

impl<'c> Templates<'c> {
    fn of(output: &[u8], chart: &'c Place) -> Self {
        let start = |(index, line): (usize, &str)| {
            Some((index + 1, line.strip_prefix("# Source: ")?.split_once('/')?.1.to_owned()))
        };
        Self { chart, starts: String::from_utf8_lossy(output).lines().enumerate().filter_map(start).collect() }
    }

    /// Without a line, since a template's lines are not those of its output.
    fn origin(&self, output_line: usize) -> Origin {
        let before = &self.starts[..self.starts.partition_point(|(line, _)| *line <= output_line)];
        Origin::new(&self.chart.join(before.last().map_or(CHART_FILE, |(_, template)| template)).name(), 0)
    }
}
