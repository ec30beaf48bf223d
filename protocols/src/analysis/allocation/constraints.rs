//! What an allocation must meet, and the ways in which that can contradict itself.

use std::ops::RangeInclusive;

use backstay_actors::{Problem, require};

use super::search::Status;

/// What an allocation must meet. Sites are counted from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    /// Sites that must hold a copy.
    pub required: Vec<usize>,
    /// Sites that must not.
    pub forbidden: Vec<usize>,
    /// The fewest copies; there is always one.
    pub min_copies: Option<usize>,
    /// The most copies.
    pub max_copies: Option<usize>,
    /// Every site that queries must be served within this time, by the cheapest copy that can.
    pub max_response_ms: Option<f64>,
}

impl Constraints {
    /// Each site's status, and the numbers of copies that are possible.
    pub(super) fn resolve(
        &self,
        sites: usize,
        name: &dyn Fn(usize) -> String,
    ) -> Result<(Vec<Status>, RangeInclusive<usize>), Problem> {
        let mut status = vec![Status::Free; sites];
        let lists = [
            ("required", &self.required, Status::Open),
            ("forbidden", &self.forbidden, Status::Closed),
        ];
        for (field, list, wanted) in lists {
            for (at, &site) in list.iter().enumerate() {
                let path = format!("{field}[{at}]");
                require(site < sites, &path, "there is no such site", "count sites from 0")?;
                let message = format!("site `{}` is both required and forbidden", name(site));
                require(
                    [Status::Free, wanted].contains(&status[site]),
                    &path,
                    &message,
                    "keep it in one list",
                )?;
                status[site] = wanted;
            }
        }
        let count = |wanted| status.iter().filter(|&&status| status == wanted).count();
        let (required, allowed) = (count(Status::Open), sites - count(Status::Closed));
        let (least, most) = (self.min_copies.unwrap_or(1), self.max_copies.unwrap_or(usize::MAX));
        require(allowed > 0, "forbidden", "every site is forbidden", "allow at least one")?;
        require(most > 0, "max_copies", "a file needs at least one copy", "write 1 or more")?;
        let message = format!("at least {least} copies cannot also be at most {most}");
        require(least <= most, "min_copies", &message, "change one of the two")?;
        let message = format!("{least} copies need more sites than the {allowed} allowed");
        require(
            least <= allowed,
            "min_copies",
            &message,
            "ask for fewer copies, or allow more sites",
        )?;
        let message =
            format!("{required} sites are required, but the copies are limited to {most}");
        require(
            required <= most,
            "max_copies",
            &message,
            "allow more copies, or require fewer sites",
        )?;
        Ok((status, least.max(1)..=most.min(allowed)))
    }
}
