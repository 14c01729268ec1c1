//! What a unit applies that capx cannot read. It can only tell whether that has changed.

use capx_manifest::digest;
use serde_json::Value;

const EXCLUDE: &str = "If it makes no machines, list its file in .capxignore.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    RemoteChart(String),
    /// With the source's URL or name.
    OtherSource(String),
    /// With why an ApplicationSet cannot be expanded.
    Generator(String),
    Plugin(String),
    Jsonnet,
    /// Every branch is taken to be the checkout, so only a switch matters.
    Branch,
    /// With the object or URL that Helm values come from.
    HiddenValues(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opaque {
    pub obstacle: Obstacle,
    /// Of all that decides what is applied.
    pub fingerprint: String,
}

impl Obstacle {
    pub fn with(self, inputs: &Value) -> Opaque {
        Opaque { obstacle: self, fingerprint: digest(inputs) }
    }

    /// Whether the unit's own pieces are read, and so tell whether it matters.
    pub fn is_partial(&self) -> bool {
        matches!(self, Self::Branch | Self::HiddenValues(_))
    }

    /// The cause, and the way out.
    pub fn remark(&self) -> (String, String) {
        let compare = |how: &str| format!("{how}, and run `plan -f NEW --base OLD`. {EXCLUDE}");
        match self {
            Self::RemoteChart(chart) => (
                format!("it installs the remote chart {chart}"),
                compare("Save the output of `helm template` before and after"),
            ),
            Self::OtherSource(source) => (
                format!("it applies {source}, which this checkout does not hold"),
                compare("Check that out before and after"),
            ),
            Self::Generator(why) => (
                format!("capx cannot tell which Applications it makes: {why}"),
                compare("Save the output of `argocd appset generate` here before and after"),
            ),
            Self::Plugin(name) => {
                (format!("the plugin {name} makes its manifests"), compare("Save the plugin's output before and after"))
            }
            Self::Jsonnet => ("it is written in Jsonnet".into(), compare("Save Jsonnet's output before and after")),
            Self::Branch => {
                ("it moves to another branch".into(), "Check out the new one, and give the old as --base.".into())
            }
            Self::HiddenValues(holder) => (
                format!("its chart takes values from {holder}, which capx cannot read"),
                "Name the chart with -f, and give all its values with --helm-values.".into(),
            ),
        }
    }
}
