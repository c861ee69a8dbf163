//! A certificate authority of the tests' own.

use std::time::{Duration, SystemTime};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa, KeyPair};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

fn params(common_name: &str, names: &[&str], [from, until]: [i64; 2]) -> CertificateParams {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let in_days =
        |days: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(now.saturating_add_signed(days * 86_400));
    let mut params = CertificateParams::new(Vec::from_iter(names.iter().map(|name| name.to_string()))).unwrap();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (in_days(from), in_days(until));
    params
}

impl Authority {
    pub fn named(name: &str) -> Self {
        let mut params = params(name, &[], [-1_000, 1_000]);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate and its key, in PEM. It is valid between two days, counted from now.
    pub fn issue(&self, name: &str, days: [i64; 2]) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        (params(name, &[name], days).signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem())
    }
}
