//! `backstay model response`.

use backstay_protocols::analysis::response::{Queue, choose};
use backstay_protocols::analysis::units::{Rate, Seconds};
use backstay_scenarios::inputs::InputError;
use clap::Args;
use serde_json::json;

use super::{Answer, accept_minus, blame_option};
use crate::page::Page;
use crate::report::figures::{headed, percent, rate, time};

#[derive(Args)]
#[command(
    mut_args(accept_minus),
    after_help = "Examples:
  backstay model response --service 20ms --rate 45/s --remote-rate 10/s --round-trip 60ms"
)]
pub(super) struct Response {
    /// The mean time to serve a request at the local site
    #[arg(long, value_name = "TIME")]
    service: Seconds,
    /// How fast requests arrive there, such as 45/s
    #[arg(long, value_name = "RATE")]
    rate: Rate,
    /// How many it serves at once
    #[arg(long, value_name = "N", default_value_t = 1)]
    servers: u32,
    /// The time to send a request to the remote site and get its answer back
    #[arg(long, value_name = "TIME")]
    round_trip: Seconds,
    /// The remote site's service time [default: the local one]
    #[arg(long, value_name = "TIME")]
    remote_service: Option<Seconds>,
    /// The load that it already has
    #[arg(long, value_name = "RATE", default_value = "0/s")]
    remote_rate: Rate,
    /// Its servers [default: as many as the local site]
    #[arg(long, value_name = "N")]
    remote_servers: Option<u32>,
    /// The service time's standard deviation over its mean: 0 if fixed, 1 if exponential
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    variation: f64,
}

impl Response {
    pub(super) fn answer(&self) -> Result<Answer, InputError> {
        let local = Queue {
            rate: self.rate.0,
            service: self.service.0,
            servers: self.servers,
            variation: self.variation,
        };
        let remote = Queue {
            rate: self.remote_rate.0,
            service: self.remote_service.unwrap_or(self.service).0,
            servers: self.remote_servers.unwrap_or(self.servers),
            ..local
        };
        let choice = choose(&local, &remote, self.round_trip.0).map_err(blame_option)?;
        let quicker = if choice.remote_s < choice.local_s { "remote" } else { "local" };

        let mut page = Page::new("Response time", None);
        let crossing = match choice.break_even_rate {
            0.0 => "at any local load".to_owned(),
            even => format!("above a local load of {}", rate(even)),
        };
        let sharing = match choice.best_share {
            0.0 => "Sending requests away does not lower the mean response.".to_owned(),
            share => format!(
                "Sending {} of the requests away gives the least mean response, {}.",
                percent(share),
                time(choice.best_s)
            ),
        };
        page.prose(format!("The {quicker} site is quicker for the next request. The remote one wins {crossing}.\n{sharing}"));
        let row = |name: &str, queue: &Queue, network: f64, total: f64| {
            let waiting = (total - network - queue.service).max(0.0);
            let waiting = if queue.rate == 0.0 { 0.0 } else { waiting };
            [
                name.to_owned(),
                percent(queue.utilisation()),
                time(waiting),
                time(queue.service),
                time(network),
                time(total),
            ]
        };
        page.heading("Mean times, with Poisson arrivals and first-come service");
        page.table(
            1,
            headed(
                ["site", "busy", "waiting", "service", "network", "response"],
                [
                    row("local", &local, 0.0, choice.local_s),
                    row("remote", &remote, self.round_trip.0, choice.remote_s),
                ],
            ),
        );
        let mut json = json!(choice);
        json["quicker"] = json!(quicker);
        json["local_utilisation"] = json!(local.utilisation());
        json["remote_utilisation"] = json!(remote.utilisation());
        Ok(Answer { page, json })
    }
}
