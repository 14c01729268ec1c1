//! moto as EC2, and the questions that tests ask it.

use anyhow::{Result, ensure};
use roxmltree::{Document, Node};
use ureq::Agent;
use ureq::tls::TlsConfig;

use crate::api::{answers, loopback_agent};
use crate::ports::free_port;
use crate::process::{Process, isolated};
use crate::programs::Program;
use crate::server::Server;

/// The region of every sandbox cluster. Its zones end in `a`, `b` and `c`.
pub const REGION: &str = "eu-west-1";

/// Images that exist.
pub const IMAGES: [&str; 4] = ["ami-1e749f67", "ami-785db401", "ami-760aaa0f", "ami-35e92e4c"];

/// An image from which neither EC2 nor a bastion stand-in starts an instance.
pub const MISSING_IMAGE: &str = "ami-00000000";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instance {
    pub id: String,
    /// `bastion`, `control-plane` or `node`.
    pub role: String,
    pub image: String,
    pub instance_type: String,
    /// The SSH key's name, or `""`.
    pub key: String,
    /// `running`, `terminated` and so on.
    pub state: String,
    pub public_ip: String,
}

impl Instance {
    pub fn is_running(&self) -> bool {
        self.state == "running"
    }
}

/// The AWS provider tags resources with the Cluster's name alone, so a name must be unique across namespaces.
#[derive(Clone)]
pub struct Ec2 {
    agent: Agent,
    url: String,
}

impl Ec2 {
    pub(crate) fn start(server: &Server) -> Result<(Process, Self)> {
        let port = free_port()?.to_string();
        let mut command = isolated(Program::Moto.path()?, server.dir());
        command.args(["--host", "127.0.0.1", "--port", &port]).env("MOTO_ENABLE_AMI_VALIDATION", "true");
        let mut process = Process::spawn(command, &server.log("moto"))?;
        let ec2 = Self::at(format!("http://127.0.0.1:{port}"));
        process.wait_until_ready(|| answers(&format!("{}/moto-api/", ec2.url)))?;
        // The first request loads the service and the region's images, which would otherwise stall the first cluster.
        ec2.call("DescribeVpcs", &[])?;
        Ok((process, ec2))
    }

    pub(crate) fn at(url: String) -> Self {
        Self { agent: loopback_agent(TlsConfig::default()), url }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Every instance that a cluster ever had, oldest first.
    pub fn instances(&self, cluster: &str) -> Result<Vec<Instance>> {
        let xml = self.describe("DescribeInstances", cluster)?;
        let document = Document::parse(&xml)?;
        let sets = document.descendants().filter(|node| node.has_tag_name("instancesSet"));
        let instances = sets.flat_map(|set| set.children().filter(Node::is_element)).map(|instance| Instance {
            id: text(instance, &["instanceId"]),
            role: role(instance),
            image: text(instance, &["imageId"]),
            instance_type: text(instance, &["instanceType"]),
            key: text(instance, &["keyName"]),
            state: text(instance, &["instanceState", "name"]),
            public_ip: text(instance, &["ipAddress"]),
        });
        Ok(instances.collect())
    }

    /// Every bastion that a cluster ever had, oldest first.
    pub fn bastions(&self, cluster: &str) -> Result<Vec<Instance>> {
        Ok(self.instances(cluster)?.into_iter().filter(|instance| instance.role == "bastion").collect())
    }

    /// The sorted CIDRs that the bastion's security group lets in.
    pub fn bastion_cidrs(&self, cluster: &str) -> Result<Vec<String>> {
        let xml = self.describe("DescribeSecurityGroups", cluster)?;
        let document = Document::parse(&xml)?;
        let mut cidrs: Vec<String> = document
            .descendants()
            .filter(|node| {
                node.has_tag_name("ipPermissions") && node.parent().is_some_and(|group| role(group) == "bastion")
            })
            .flat_map(|permissions| permissions.descendants())
            .filter(|node| node.has_tag_name("cidrIp") || node.has_tag_name("cidrIpv6"))
            .map(|node| text(node, &[]))
            .collect();
        cidrs.sort();
        Ok(cidrs)
    }

    /// Terminates an instance behind the provider's back.
    pub fn terminate(&self, instance_id: &str) -> Result<()> {
        self.call("TerminateInstances", &[("InstanceId.1", instance_id)]).map(drop)
    }

    fn describe(&self, action: &str, cluster: &str) -> Result<String> {
        let tag = format!("sigs.k8s.io/cluster-api-provider-aws/cluster/{cluster}");
        self.call(action, &[("Filter.1.Name", "tag-key"), ("Filter.1.Value.1", &tag)])
    }

    fn call(&self, action: &str, parameters: &[(&str, &str)]) -> Result<String> {
        // moto takes the service and region from the credential scope, and checks no signature.
        let scope = format!("Credential=sandbox/20250101/{REGION}/ec2/aws4_request, SignedHeaders=host, Signature=0");
        let form = [("Action", action), ("Version", "2016-11-15")].into_iter().chain(parameters.iter().copied());
        let request = self.agent.post(&self.url).header("Authorization", format!("AWS4-HMAC-SHA256 {scope}"));
        let mut response = request.send_form(form)?;
        let body = response.body_mut().read_to_string()?;
        ensure!(response.status().is_success(), "{action} failed: {body}");
        Ok(body)
    }
}

fn text(node: Node, path: &[&str]) -> String {
    let leaf = path.iter().try_fold(node, |node, name| node.children().find(|child| child.has_tag_name(*name)));
    leaf.and_then(|leaf| leaf.text()).unwrap_or_default().into()
}

fn role(resource: Node) -> String {
    let mut tags = resource.children().filter(|node| node.has_tag_name("tagSet")).flat_map(|set| set.children());
    let tag = tags.find(|tag| text(*tag, &["key"]) == "sigs.k8s.io/cluster-api-provider-aws/role");
    tag.map(|tag| text(tag, &["value"])).unwrap_or_default()
}
