/// Something that a scenario says and that cannot work. The loader adds the file and position.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// The field at fault, such as `config.acks` or `faults[2].lasting`.
    pub path: String,
    /// A string inside that field to point at, if there is one.
    pub text: Option<String>,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub hint: String,
}

impl Problem {
    /// A problem with the field at `path`.
    pub fn new(
        path: impl Into<String>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self { path: path.into(), text: None, message: message.into(), hint: hint.into() }
    }

    /// Points at this string inside the field.
    #[must_use]
    pub fn at_text(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    /// The same problem, for a path that was relative to `parent`.
    #[must_use]
    pub fn within(self, parent: &str) -> Self {
        Self { path: format!("{parent}.{}", self.path), ..self }
    }
}

/// A [`Problem`] with the field at `path`, unless the condition holds.
pub fn require(holds: bool, path: &str, message: &str, hint: &str) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem::new(path, message, hint)) }
}
