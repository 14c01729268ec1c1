use capx_manifest::{Key, Object};

use crate::model::rollout as current;
pub use current::{
    API_VERSION, APPLY_SOURCE, CLASS_SUFFIX, GROUP, KIND, MAX_BYTES, RolloutSpec, STDIN_SOURCE, WaveStamp, is_subject,
    key_for, same_owner, source_path,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rollout {
    pub namespace: String,
    pub name: String,
    pub spec: RolloutSpec,
    pub revision: Option<String>,
    pub suspended: Option<String>,
    pub resumed: Option<String>,
    pub cluster_uid: Option<String>,
}

impl From<current::Rollout> for Rollout {
    fn from(
        current::Rollout { namespace, name, spec, revision, suspended, resumed, cluster_uid, .. }: current::Rollout,
    ) -> Self {
        Self { namespace, name, spec, revision, suspended, resumed, cluster_uid }
    }
}

impl From<&Rollout> for current::Rollout {
    fn from(rollout: &Rollout) -> Self {
        let Rollout { namespace, name, spec, revision, suspended, resumed, cluster_uid } = rollout.clone();
        Self { namespace, name, spec, revision, suspended, resumed, cluster_uid, ..Self::default() }
    }
}

impl Rollout {
    pub fn from_object(object: &Object) -> Result<Self, serde_json::Error> {
        current::Rollout::from_object(object).map(Self::from)
    }

    pub fn to_object(&self) -> Object {
        current::Rollout::from(self).to_object()
    }

    pub fn key(&self) -> Key {
        Key::new(GROUP, KIND, &self.namespace, &self.name)
    }

    pub fn subject(&self) -> Option<&Object> {
        self.spec.objects.iter().find(|object| is_subject(&object.key()))
    }

    pub fn key_of(&self, object: &Object) -> Key {
        Key { namespace: self.namespace.clone(), ..object.key() }
    }

    pub fn wave(&self) -> i64 {
        current::Rollout::from(self).wave()
    }

    pub fn token(&self) -> String {
        current::Rollout::from(self).token()
    }
}
