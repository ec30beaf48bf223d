use backstay_actors::Problem;

use crate::inputs::InputError;

/// Why a scenario cannot become a plan.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The fault is in the scenario.
    #[error("{}: {}; {}", .0.path, .0.message, .0.hint)]
    Scenario(#[from] Problem),
    /// The fault is inside a file that it names.
    #[error(transparent)]
    File(InputError),
}

impl Refusal {
    /// An error in the file that the field at `path` names. One with no place in that file, such
    /// as its absence, is put down to the field.
    pub(super) fn of_file(path: &str, error: InputError) -> Self {
        if error.place.is_some() {
            return Self::File(error);
        }
        let hint = error.hint.unwrap_or_else(|| "paths are relative to the scenario file".into());
        Problem::new(path, error.message, hint).into()
    }
}

impl From<Refusal> for InputError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Scenario(Problem { path, message, hint, .. }) => {
                Self::new(format!("{path}: {message}")).hint(hint)
            }
            Refusal::File(error) => error,
        }
    }
}
