//! The protocols that a program knows, and how it loads scenarios for them.

use std::path::Path;

use backstay_actors::{Problem, Site};

use crate::document::{Document, protocol_of};
use crate::inputs::{InputError, Source, suggest};
use crate::library::Story;
use crate::{Plan, Protocol, Refusal, library};

const LARGEST_SCENARIO_MIB: u64 = 16;

/// The protocols that scenarios may name.
#[derive(Clone, Default)]
pub struct Registry {
    protocols: Vec<Protocol>,
    own_stories: Vec<Story>,
}

impl Registry {
    /// Adds the protocol whose sites are `S`, in place of any other of that name.
    #[must_use]
    pub fn with<S: Site>(mut self, name: &str) -> Self {
        self.protocols.retain(|protocol| !protocol.name().eq_ignore_ascii_case(name));
        self.protocols.push(Protocol::new::<S>(name));
        self
    }

    /// Bundles a scenario under a name such as `mine/failover`, in place of any other of that name.
    #[must_use]
    pub fn with_story(mut self, name: &str, text: &'static str) -> Self {
        self.own_stories.retain(|story| story.name != name);
        self.own_stories.push(Story { name: name.into(), text });
        self
    }

    /// The protocols, in the order in which they were added.
    pub fn protocols(&self) -> &[Protocol] {
        &self.protocols
    }

    /// The bundled scenarios of these protocols, with those that were added first.
    pub fn stories(&self) -> impl Iterator<Item = Story> {
        self.all_stories().filter(|story| self.protocol(&story.protocol()).is_some())
    }

    fn all_stories(&self) -> impl Iterator<Item = Story> {
        let is_kept = |story: &Story| self.own_stories.iter().all(|own| own.name != story.name);
        self.own_stories.iter().cloned().chain(library::all().filter(is_kept))
    }

    /// The protocol of that name, in any letter case.
    pub fn protocol(&self, name: &str) -> Option<&Protocol> {
        self.protocols.iter().find(|protocol| protocol.name().eq_ignore_ascii_case(name))
    }

    /// Loads a scenario from a path, or by a bundled name such as `two-host/failover`.
    pub fn load(&self, scenario: impl AsRef<Path>) -> Result<Plan, InputError> {
        self.load_with(scenario, &[])
    }

    /// As [`load`](Self::load), after changing fields: each setting is `PATH=VALUE`.
    pub fn load_with(
        &self,
        scenario: impl AsRef<Path>,
        settings: &[String],
    ) -> Result<Plan, InputError> {
        let path = scenario.as_ref();
        let source = self.source(path)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = if path.exists() { &*stem } else { &source.name };
        self.plan(name, &source, settings, path.parent().unwrap_or(path))
    }

    /// Reads a scenario from text. The files that it names are relative to the working directory.
    pub fn parse(&self, name: &str, text: &str) -> Result<Plan, InputError> {
        self.plan(name, &Source::new(name, text), &[], Path::new(""))
    }

    /// The text of a scenario file or, where there is no such file, of a bundled scenario.
    pub fn source(&self, path: &Path) -> Result<Source, InputError> {
        if path.exists() {
            return Source::read(path, LARGEST_SCENARIO_MIB);
        }
        let name = path.to_string_lossy();
        let bundled = self.all_stories().find(|story| story.name == name.trim_end_matches(".ron"));
        bundled.map(|story| Source::new(story.name, story.text)).ok_or_else(|| {
            let hint = suggest(&name, self.stories().map(|story| story.name));
            InputError::new(format!("`{name}` is neither a file nor a bundled scenario")).hint(hint)
        })
    }

    fn plan(
        &self,
        name: &str,
        source: &Source,
        settings: &[String],
        folder: &Path,
    ) -> Result<Plan, InputError> {
        let mut document = Document::new(source);
        settings.iter().try_for_each(|setting| document.set(setting))?;
        // The protocol is read first, so that the rest is parsed as its types and keeps positions.
        let wanted = document.parse(protocol_of)?;
        let protocol = self.protocol(&wanted).ok_or_else(|| {
            let hint = suggest(&wanted, self.protocols.iter().map(Protocol::name));
            document.blame(Problem::new("protocol", format!("unknown protocol `{wanted}`"), hint))
        })?;
        let mut scenario = document.parse(|text| protocol.parse(text))?;
        scenario.protocol = protocol.name().into();
        Plan::new(name, scenario, protocol, folder).map_err(|refusal| match refusal {
            Refusal::Scenario(problem) => document.blame(problem),
            Refusal::File(error) => error,
        })
    }
}
