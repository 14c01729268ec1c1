//! One throwaway certificate authority for all of a sandbox's servers and clients.

use std::fs;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};

/// A certificate and its key, in PEM.
#[derive(Clone)]
pub(crate) struct Credentials {
    pub certificate: String,
    pub key: String,
}

impl Credentials {
    pub fn new_authority() -> Result<Self> {
        // The API server checks a client's certificate at each request, and takes ten times as long with P-384.
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        Ok(Self { certificate: authority().self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// Has this authority vouch for a loopback server.
    pub fn issue_server(&self) -> Result<Self> {
        let mut params = CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        self.issue(&params)
    }

    /// Has this authority vouch for a Kubernetes user.
    pub fn issue_client(&self, user: &str, group: Option<&str>) -> Result<Self> {
        let mut params = named(user);
        if let Some(group) = group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        self.issue(&params)
    }

    fn issue(&self, params: &CertificateParams) -> Result<Self> {
        let issuer = Issuer::new(authority(), KeyPair::from_pem(&self.key)?);
        let key = KeyPair::generate()?;
        Ok(Self { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
    }

    pub fn save(&self, dir: &Path, name: &str) -> Result<()> {
        fs::write(dir.join(format!("{name}.crt")), &self.certificate)?;
        Ok(fs::write(dir.join(format!("{name}.key")), &self.key)?)
    }

    pub fn load(dir: &Path, name: &str) -> Result<Self> {
        let read = |extension| fs::read_to_string(dir.join(format!("{name}.{extension}")));
        Ok(Self { certificate: read("crt")?, key: read("key")? })
    }

    pub fn certificate_base64(&self) -> String {
        STANDARD.encode(&self.certificate)
    }

    pub fn key_base64(&self) -> String {
        STANDARD.encode(&self.key)
    }
}

/// A secret that nobody can guess.
pub(crate) fn random_token() -> Result<String> {
    Ok(hex::encode(&KeyPair::generate()?.public_key_raw()[1..25]))
}

fn authority() -> CertificateParams {
    let mut params = named("capx-sandbox");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    params
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}
