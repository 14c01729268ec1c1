//! The instances that a stand-in has created and destroyed.

use std::collections::HashMap;

use capx_manifest::Object;

use crate::ec2::{Instance, MISSING_IMAGE};

#[derive(Default)]
pub(super) struct Cloud {
    accounts: HashMap<(String, String), Account>,
}

impl Cloud {
    pub fn account(&mut self, namespace: &str, name: &str) -> &mut Account {
        self.accounts
            .entry((namespace.into(), name.into()))
            .or_insert_with(|| Account { name: name.into(), ..Account::default() })
    }

    pub fn of(&mut self, holder: &Object) -> &mut Account {
        self.account(holder.namespace(), holder.name())
    }
}

/// What belongs to one object that holds a bastion.
#[derive(Default)]
pub(super) struct Account {
    name: String,
    pub instances: Vec<Instance>,
    pub cidr_history: Vec<Vec<String>>,
}

impl Account {
    pub fn running(&self) -> Option<&Instance> {
        self.instances.last().filter(|instance| instance.is_running())
    }

    /// The running instance, started from `wanted` if there is none, or the cloud's reason not to start it.
    pub fn ensure_running(&mut self, wanted: Instance) -> Result<Instance, String> {
        if let Some(instance) = self.running() {
            return Ok(instance.clone());
        }
        if wanted.image == MISSING_IMAGE {
            return Err(format!("the image {MISSING_IMAGE} does not exist"));
        }
        let number = self.instances.len() + 1;
        let public_ip = if wanted.public_ip.is_empty() { format!("203.0.113.{number}") } else { wanted.public_ip };
        let id = format!("i-{}-{number}", self.name);
        let instance = Instance { id, role: "bastion".into(), state: "running".into(), public_ip, ..wanted };
        self.instances.push(instance.clone());
        Ok(instance)
    }

    /// Says whether there was an instance to terminate.
    pub fn terminate(&mut self) -> bool {
        let running = self.instances.last_mut().filter(|instance| instance.is_running());
        running.map(|instance| instance.state = "terminated".into()).is_some()
    }
}
