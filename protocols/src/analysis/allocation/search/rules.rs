//! The three rules of Grapa and Belford, which settle sites before any search.

use super::costs::{Case, Service, Status, excess, greater};

/// A rule needs this much room, as a share, so that rounding never turns a tie into a verdict.
const MARGIN: f64 = 1.0 + 1e-9;
/// The third rule compares every pair of sites, and gives up after this many costs.
const MOST_COMPARISONS: usize = 100_000_000;

/// Why a site is in every optimum, or in none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Rule 1: a copy here saves more than it costs, wherever the others are.
    PaysForItself,
    /// Rule 2: a copy here costs more than it could save, so it can only be the sole copy.
    NeverPays,
    /// Rule 3: moving a copy from here to that site always saves.
    Outdone(usize),
}

impl Rule {
    /// 1, 2 or 3.
    pub fn number(self) -> u8 {
        match self {
            Self::PaysForItself => 1,
            Self::NeverPays => 2,
            Self::Outdone(_) => 3,
        }
    }

    pub(super) fn status(self) -> Status {
        if self == Self::PaysForItself { Status::Open } else { Status::Closed }
    }
}

/// The rule that settles each free site. The first needs to be free to add a copy, and the other
/// two to drop one, so a bound on the number of copies sets them aside.
pub(super) fn settle(service: &Service, case: &Case) -> Vec<(usize, Rule)> {
    let Case { fixed, status, copies } = case;
    let mut allowed: Vec<_> =
        (0..status.len()).filter(|&at| status[at] != Status::Closed).collect();
    allowed.sort_by(|&a, &b| fixed[a].total_cmp(&fixed[b]));
    let (may_add, may_drop) = (*copies.end() >= allowed.len(), *copies.start() <= 1);

    let (_, second) = service.two_cheapest(allowed.iter().copied());
    let mut worst = vec![0.0; service.clients];
    for &site in &allowed {
        for (worst, &cost) in worst.iter_mut().zip(service.row(site)) {
            *worst = greater(*worst, cost);
        }
    }

    let mut comparisons = 0;
    let mut outdoes = |rival: usize, site: usize| {
        let mut lead = fixed[site] - fixed[rival] * MARGIN;
        let parts = service.row(rival).chunks(64).zip(service.row(site).chunks(64));
        for (there, here) in parts {
            if lead <= 0.0 || comparisons > MOST_COMPARISONS {
                return false;
            }
            comparisons += 64;
            lead -= excess(there, here) * MARGIN;
        }
        lead > 0.0
    };
    let mut settled = Vec::new();
    for (rank, &site) in allowed.iter().enumerate().filter(|(_, at)| status[**at] == Status::Free) {
        let row = service.row(site);
        let rule = if may_add && excess(&second, row) > fixed[site] * MARGIN {
            Some(Rule::PaysForItself)
        } else if !may_drop {
            None
        } else if fixed[site] > excess(&worst, row) * MARGIN {
            Some(Rule::NeverPays)
        } else {
            allowed[..rank].iter().copied().find(|&rival| outdoes(rival, site)).map(Rule::Outdone)
        };
        settled.extend(rule.map(|rule| (site, rule)));
    }
    settled.sort_by_key(|&(site, _)| site);
    settled
}
