//! Traefik's rules, such as ``Host(`a`) && PathPrefix(`/b`)``.

use adsum_model::Text;

use super::rules::PathMatch;
use crate::objects::service::exact_host;

const MAX_NESTING: usize = 16;
const MAX_ALTERNATIVES: usize = 256;

/// One way for a request to match a rule.
#[derive(Clone, Default)]
pub(super) struct Alternative {
    pub(super) host: Option<Text>,
    /// Absent for any path.
    pub(super) path: Option<PathMatch>,
    /// It asks for more than a host and a path.
    pub(super) is_conditional: bool,
}

impl Alternative {
    fn conditional() -> Self {
        Self { is_conditional: true, ..Self::default() }
    }

    fn of(matcher: &str, argument: &str) -> Self {
        let with_path = |path| Self { path: Some(path), ..Self::default() };
        let understood = match matcher {
            "Host" | "HostHeader" => exact_host(argument).map(|host| Self { host: Some(host), ..Self::default() }),
            "PathPrefix" => PathMatch::prefix(argument).map(with_path),
            "Path" => PathMatch::exact(argument).map(with_path),
            _ => None,
        };
        understood.unwrap_or_else(Self::conditional)
    }

    fn and(&self, other: &Self) -> Self {
        Self {
            host: self.host.clone().or_else(|| other.host.clone()),
            path: self.path.iter().chain(&other.path).max_by_key(|it| it.path.len()).cloned(),
            is_conditional: self.is_conditional || other.is_conditional,
        }
    }
}

/// A rule that cannot be read may match anything, under conditions that are not known.
pub(super) fn alternatives(rule: &str) -> Vec<Alternative> {
    Parser(rule).any(MAX_NESTING).unwrap_or_else(|| vec![Alternative::conditional()])
}

/// It holds what is left of the rule.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn skip(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, rest) = self.0.split_once(end)?;
        self.0 = rest;
        Some(before)
    }

    fn any(&mut self, depth: usize) -> Option<Vec<Alternative>> {
        let mut found = self.all(depth)?;
        while self.skip("||") {
            found.extend(self.all(depth)?);
            found.truncate(MAX_ALTERNATIVES);
        }
        Some(found)
    }

    fn all(&mut self, depth: usize) -> Option<Vec<Alternative>> {
        let mut found = self.term(depth)?;
        while self.skip("&&") {
            let next = self.term(depth)?;
            found = found.iter().flat_map(|own| next.iter().map(|it| own.and(it))).take(MAX_ALTERNATIVES).collect();
        }
        Some(found)
    }

    fn term(&mut self, depth: usize) -> Option<Vec<Alternative>> {
        let depth = depth.checked_sub(1)?;
        if self.skip("!") {
            return self.term(depth).map(|_| vec![Alternative::conditional()]);
        }
        let mut found = Vec::new();
        match self.until('(')?.trim() {
            "" => found = self.any(depth)?,
            // Traefik 2 takes several hosts or paths in one matcher.
            matcher => {
                while let Some(quote) = ['`', '"'].into_iter().find(|quote| self.skip(&quote.to_string())) {
                    found.push(Alternative::of(matcher, self.until(quote)?));
                    self.skip(",");
                }
                found.dedup_by(|one, other| one.is_conditional && other.is_conditional);
            }
        }
        self.skip(")").then_some(found)
    }
}
