//! Writing a branch as a scenario, and the rows on screen as a diagram.

use super::{App, Mode, READ_ONLY};
use crate::diagram::Format;
use crate::output::write_file;
use crate::tui::command::Output;

impl App {
    /// Saves the branch or exports the rows on screen, asking first if the file exists.
    pub(super) fn write(&mut self, mut output: Output, may_replace: bool) {
        if let Output::Scenario(path) = &mut output
            && path.extension().is_none_or(|ending| ending != "ron")
        {
            path.add_extension("ron");
        }
        let (Output::Scenario(path) | Output::Diagram(path)) = &output;
        let written = self.render(&output).and_then(|text| {
            if !may_replace && path.symlink_metadata().is_ok() {
                return Ok(false);
            }
            write_file(path, |out| out.write_all(text.as_bytes()))
                .map(|()| true)
                .map_err(|error| error.message)
        });
        match written {
            Ok(true) => self.tell(format!("wrote {}", path.display())),
            Ok(false) => self.mode = Mode::Confirming(output),
            Err(mistake) => self.warn(mistake),
        }
    }

    fn render(&self, output: &Output) -> Result<String, String> {
        match output {
            Output::Scenario(_) => {
                let plan = self.session.plan.as_ref().ok_or(READ_ONLY)?;
                let text = plan.scenario().to_ron().map_err(|error| error.to_string())?;
                let name = crate::output::printable(plan.name());
                Ok(format!(
                    "// A branch of {name}. The last {} of its faults were added.\n{text}",
                    self.ancestors.len()
                ))
            }
            Output::Diagram(path) => {
                let format = Format::of(path).ok_or("name a file that ends in .svg or .mmd")?;
                let entries: Vec<_> =
                    self.rows_on_screen.iter().map(|&row| self.session.log.entry(row)).collect();
                Ok(format.render(&entries))
            }
        }
    }
}
