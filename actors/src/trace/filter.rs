use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Category;
use crate::{Duration, Time};

/// Narrows a trace by time, site and kind. Faults and violations in the window always show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// The start of the window.
    #[serde(skip_serializing_if = "Duration::is_zero")]
    pub since: Duration,
    /// The end of the window, which is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Duration>,
    /// The sites and clients to show; all if empty. Either end of a message counts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<SmolStr>,
    /// The message kinds, such as `Relay`, and [categories](Category), such as `role`, to show;
    /// all if empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<SmolStr>,
}

impl Filter {
    /// Every entry.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only these message kinds and categories.
    pub fn kinds<'a>(kinds: impl IntoIterator<Item = &'a str>) -> Self {
        Self { kinds: kinds.into_iter().map(SmolStr::new).collect(), ..Self::default() }
    }

    /// Also only these sites and clients.
    #[must_use]
    pub fn sites<'a>(self, sites: impl IntoIterator<Item = &'a str>) -> Self {
        Self { sites: sites.into_iter().map(SmolStr::new).collect(), ..self }
    }

    /// Also only this window of time.
    #[must_use]
    pub fn between(self, since: Duration, until: Duration) -> Self {
        Self { since, until: Some(until), ..self }
    }

    /// Whether an entry passes. `names` gives the actors concerned, and is asked last.
    pub fn admits<'a, N: AsRef<str> + 'a>(
        &self,
        time: Time,
        category: Category,
        kind: Option<&str>,
        mut names: impl Iterator<Item = N>,
    ) -> bool {
        let time = time.elapsed();
        if time < self.since || self.until.is_some_and(|until| time >= until) {
            return false;
        }
        let has = |list: &[SmolStr], word: &str| list.iter().any(|item| item == word);
        matches!(category, Category::Fault | Category::Violation)
            || (self.kinds.is_empty()
                || has(&self.kinds, Category::names()[category as usize])
                || kind.is_some_and(|kind| has(&self.kinds, kind)))
                && (self.sites.is_empty() || names.any(|name| has(&self.sites, name.as_ref())))
    }
}
