//! Reads `--oidc-file`. What is left blank in it is a fault, since it would otherwise mean everyone or everywhere.

use std::path::{Path, PathBuf};
use std::time::Duration;

use adsum_model::yaml::{Entries, Fault, at, document, given};
use adsum_model::{Grant, Role, names, parse_duration};
use adsum_transport::{Reloading, TokenSource, read_roots};
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use wildmatch::WildMatch;

use super::client::Registration;
use super::keys::{Keys, Source, protected_url};
use super::rules::{Issuer, Rule};
use crate::state::scalar;
use crate::yaml;

const TRUST_KEYS_FOR: Duration = Duration::from_mins(5);

type Names = Spanned<Vec<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    issuers: Vec<WrittenIssuer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WrittenIssuer {
    issuer: Spanned<String>,
    #[serde(default, deserialize_with = "given")]
    audience: Option<Spanned<Value>>,
    client_id: Option<Spanned<Value>>,
    client_secret_file: Option<Spanned<PathBuf>>,
    display_name: Option<Spanned<String>>,
    scopes: Option<Spanned<Value>>,
    ca_file: Option<Spanned<PathBuf>>,
    keys_url: Option<Spanned<String>>,
    trust_keys_for: Option<Spanned<String>>,
    name_claim: Option<String>,
    header: Option<Spanned<String>>,
    rules: Vec<Spanned<WrittenRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    claims: Entries<Value>,
    role: Spanned<String>,
    #[serde(default, deserialize_with = "given")]
    locations: Option<Names>,
    #[serde(default, deserialize_with = "given")]
    namespaces: Option<Names>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Issuer>, String> {
    let bytes = yaml::bytes(path).map_err(|error| format!("cannot read --oidc-file {}: {error}", path.display()))?;
    parse(&bytes, path.parent().unwrap_or(path))
        .map_err(|(line, fault)| format!("--oidc-file is wrong at {}:{line}: {}", path.display(), yaml::shown(&fault)))
}

/// `folder` is where a relative `caFile` or `clientSecretFile` starts.
pub(crate) fn parse(bytes: &[u8], folder: &Path) -> Result<Vec<Issuer>, Fault> {
    let mut issuers = Vec::<Issuer>::new();
    for written in document::<Document>(bytes)?.issuers {
        if issuers.iter().any(|it| it.url == written.issuer.value) {
            return at(&written.issuer, Err("this issuer is listed twice; give the first entry all its rules"));
        }
        issuers.push(issuer(written, folder)?);
    }
    Ok(issuers)
}

/// The aggregator as the issuer's client, if it is one.
fn registration(written: &WrittenIssuer, folder: &Path) -> Result<Option<Registration>, Fault> {
    let WrittenIssuer { issuer, client_id, client_secret_file, display_name, scopes, .. } = written;
    let Some(id) = client_id else {
        let is_meant = client_secret_file.is_some() || display_name.is_some() || scopes.is_some();
        return at(issuer, if is_meant { Err("signing in here needs a clientId") } else { Ok(None) });
    };
    let secret = |file: &Spanned<PathBuf>| {
        let source = TokenSource::File(folder.join(&file.value));
        at(file, source.read().map(|_| source))
    };
    let words = |all: Vec<String>| all.iter().flat_map(|it| it.split_whitespace()).map(String::from).collect();
    let host = || at(issuer, protected_url(&issuer.value)).map(|url| url.host_str().unwrap_or_default().to_owned());
    Ok(Some(Registration {
        id: at(id, scalar(&id.value).filter(|it| !it.is_empty() && !id.value.is_f64()).ok_or("put quotes around it"))?,
        secret: client_secret_file.as_ref().map(secret).transpose()?,
        name: display_name.as_ref().map_or_else(host, |name| Ok(name.value.clone()))?,
        scopes: scopes.as_ref().map(|it| at(it, one_or_more(&it.value).map(words))).transpose()?,
    }))
}

fn issuer(written: WrittenIssuer, folder: &Path) -> Result<Issuer, Fault> {
    let client = registration(&written, folder)?;
    let mut audiences = written.audience.map_or(Ok(Vec::new()), |it| at(&it, one_or_more(&it.value)))?;
    audiences.extend(client.as_ref().map(|it| it.id.clone()));
    if audiences.is_empty() {
        return at(&written.issuer, Err("this issuer needs an audience, or a clientId"));
    }
    let url = |it: &Spanned<String>| at(it, protected_url(&it.value).map(|_| it.value.clone()));
    let ca_file = |it: Spanned<PathBuf>| {
        let path = folder.join(&it.value);
        let file = path.clone();
        at(&it, Reloading::new([path.clone()], move || read_roots("caFile", &file)).map(|roots| (path, roots)))
    };
    let trust_for = written.trust_keys_for.map(|it| at(&it, parse_duration(&it.value))).transpose()?;
    let source = Source {
        issuer: url(&written.issuer)?,
        keys_url: written.keys_url.as_ref().map(url).transpose()?,
        ca: written.ca_file.map(ca_file).transpose()?,
        trust_for: trust_for.unwrap_or(TRUST_KEYS_FOR),
    };
    if written.rules.is_empty() {
        return at(&written.issuer, Err("this issuer has no rules, and so lets nobody in"));
    }
    Ok(Issuer {
        url: written.issuer.value,
        audiences,
        client,
        name_claim: written.name_claim,
        header: written.header.map(|it| at(&it, it.value.parse())).transpose()?,
        keys: Keys::new(source).into(),
        rules: written.rules.iter().map(rule).collect::<Result<_, _>>()?,
    })
}

fn one_or_more(written: &Value) -> Result<Vec<String>, &'static str> {
    let one = |value: &Value| scalar(value).filter(|text| !text.is_empty() && !value.is_f64());
    let all: Option<Vec<_>> =
        written.as_array().map_or(std::slice::from_ref(written), |it| it).iter().map(one).collect();
    all.filter(|all| !all.is_empty()).ok_or("expected a value or a list of values; put quotes around a fraction")
}

fn limit<T, E: ToString>(written: &Option<Names>, read: fn(&str) -> Result<T, E>) -> Result<Vec<T>, Fault> {
    match written {
        None => Ok(Vec::new()),
        Some(list) if list.value.is_empty() => at(list, Err("this list is empty; for no limit, leave it out")),
        Some(list) => at(list, list.value.iter().map(|name| read(name)).collect()),
    }
}

fn rule(written: &Spanned<WrittenRule>) -> Result<Rule, Fault> {
    let WrittenRule { claims: Entries(claims), role, locations, namespaces } = &written.value;
    if claims.is_empty() {
        return at(written, Err(r#"this rule names no claim; for everyone whom the issuer knows, write sub: "*""#));
    }
    let grant = Grant {
        role: at(role, role.value.parse())?,
        locations: limit(locations, str::parse)?,
        namespaces: limit(namespaces, |name| names::namespace(name).map(String::from))?,
    };
    if grant.role == Role::Collector && (grant.locations.len() != 1 || !grant.namespaces.is_empty()) {
        return at(role, Err("a collector's rule has exactly one location, and no namespaces"));
    }
    let claim = |(name, values): &(Spanned<String>, Value)| {
        Ok((name.value.clone(), at(name, one_or_more(values))?.iter().map(|it| WildMatch::new(it)).collect()))
    };
    Ok(Rule { claims: claims.iter().map(claim).collect::<Result<_, Fault>>()?, grant })
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "issuers:
- issuer: https://sso.test
  audience: adsum
  rules:
  - claims: {groups: shop}
    role: reader
";

    #[test]
    fn each_fault_is_named_with_its_line() {
        let read = |text: &str| parse(text.as_bytes(), Path::new("/none")).map(|issuers| issuers.len());
        assert_eq!((read(GOOD), read("{}")), (Ok(1), Ok(0)));
        let twice = GOOD.replace("issuers:", "role: reader");
        for (from, to, expected) in [
            ("https://sso.test", "http://sso.test", "2: \"http://sso.test\" is not an https:// URL"),
            ("audience: adsum", "audience:", "3: expected a value"),
            ("audience: adsum", "audience: []", "3: expected a value"),
            ("audience: adsum", "audiences: adsum", "3: unknown field `audiences`"),
            ("adsum", "adsum\n  caFile: ca.crt", "4: cannot read caFile /none/ca.crt"),
            ("  audience: adsum\n", "", "2: this issuer needs an audience, or a clientId"),
            ("adsum", "adsum\n  displayName: Okta", "2: signing in here needs a clientId"),
            ("adsum", "adsum\n  clientId: a\n  clientSecretFile: secret", "5: cannot read the token file /none/secret"),
            ("adsum", "adsum\n  keysUrl: keys.test", "4: \"keys.test\" is not"),
            ("adsum", "adsum\n  header: a b", "4: invalid HTTP header name"),
            ("adsum", "adsum\n  trustKeysFor: long", "4: "),
            ("{groups: shop}", "{}", "5: this rule names no claim"),
            ("{groups: shop}", "", "5: expected mapping"),
            ("{groups: shop}", "{groups: }", "5: expected a value"),
            ("{groups: shop}", "{version: 1.10}", "5: expected a value"),
            ("reader", "owner", "6: the roles are"),
            ("reader", "collector", "6: a collector's rule has exactly one location"),
            ("reader", "reader\n    namespaces:", "7: "),
            ("reader", "reader\n    namespaces: []", "7: this list is empty"),
            ("reader", "reader\n    namespace: [shop]", "7: unknown field `namespace`"),
            ("reader", "reader\n    locations: [Oslo]", "7: \"Oslo\" is not a location name"),
            ("role: reader\n", &twice, "7: this issuer is listed twice"),
        ] {
            let (line, fault) = read(&GOOD.replace(from, to)).expect_err(to);
            assert!(format!("{line}: {fault}").starts_with(expected), "{to}\n{line}: {fault}");
        }
    }
}
