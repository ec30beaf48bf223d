//! `backstay model availability`.

use std::path::PathBuf;

use backstay_actors::Problem;
use backstay_protocols::analysis::availability::{Host, MOST_HOSTS, Repair, Standby};
use backstay_protocols::analysis::units::{DAY, HOUR, Rate, Seconds, Share, YEAR};
use backstay_scenarios::inputs::InputError;
use clap::{Args, ValueEnum, value_parser};
use serde_json::{Value, json};

use super::{Answer, accept_minus, blame_option, outages};
use crate::page::Page;
use crate::report::figures::{availability, headed, labelled, percent, time};

/// The report's example.
const USUAL_TIMES: (f64, f64) = (20.0 * HOUR, 2.0 * HOUR);

#[derive(Args)]
#[command(
    mut_args(accept_minus),
    after_help = "Examples:
  backstay model availability --mtbf 20h --mttr 2h --target 99.99%
  backstay model availability --mtbf 30d --mttr 4h --ready 20min --age 1d --update-rate 50/s --apply-rate 2000/s
  backstay model availability --outages outages.csv --fleet 400"
)]
pub(super) struct Availability {
    /// A host's mean time from a repair to the next failure [default: the log's, or 20h]
    #[arg(long, value_name = "TIME")]
    mtbf: Option<Seconds>,
    /// Its mean time to repair [default: the log's, or 2h]
    #[arg(long, value_name = "TIME")]
    mttr: Option<Seconds>,
    /// How repair times vary
    #[arg(
        long,
        value_name = "NAME",
        value_enum,
        ignore_case = true,
        default_value = "exponential"
    )]
    repair: RepairName,
    /// Fit the times to a log with the columns site, down and up, and test its independence
    #[arg(long, value_name = "FILE")]
    outages: Option<PathBuf>,
    /// How many hosts the log watched [default: those that it names]
    #[arg(long, value_name = "N", requires = "outages")]
    fleet: Option<u32>,
    /// Show up to this many copies
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=100), help_heading = "Backups")]
    copies: u32,
    /// The time to find and load a backup that is not hot
    #[arg(long, value_name = "TIME", default_value = "30min", help_heading = "Backups")]
    ready: Seconds,
    /// How old that backup is
    #[arg(long, value_name = "TIME", requires = "update_rate", help_heading = "Backups")]
    age: Option<Seconds>,
    /// How fast updates arise, such as 50/s
    #[arg(long, value_name = "RATE", requires = "apply_rate", help_heading = "Backups")]
    update_rate: Option<Rate>,
    /// How fast the backup applies them as it catches up
    #[arg(long, value_name = "RATE", requires = "update_rate", help_heading = "Backups")]
    apply_rate: Option<Rate>,
    /// How many hosts hold an update before it is acknowledged
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=100), help_heading = "Resiliency")]
    resiliency: u32,
    /// Show services of up to this many hosts [default: three more than the resiliency]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MOST_HOSTS)), help_heading = "Resiliency")]
    hosts: Option<u32>,
    /// The availability to find the hosts for
    #[arg(long, value_name = "SHARE", default_value = "99.9%", help_heading = "Resiliency")]
    target: Share,
    /// An update is lost if all its holders fail within this time
    #[arg(long, value_name = "TIME", default_value = "1s", help_heading = "Resiliency")]
    window: Seconds,
    /// The time between errors that a second host would catch
    #[arg(long, value_name = "TIME", default_value = "2h", help_heading = "Resiliency")]
    error_every: Seconds,
}

#[derive(Clone, Copy, ValueEnum)]
enum RepairName {
    /// As a scenario's `mttr` does
    Exponential,
    /// Not at all, as in the 1976 report
    Fixed,
}

impl Availability {
    pub(super) fn answer(&self) -> Result<Answer, InputError> {
        let mut page = Page::new("Availability", None);
        let log = self
            .outages
            .as_deref()
            .map(|path| outages::describe(&mut page, path, self.fleet))
            .transpose()?;
        let (mtbf, mttr) =
            log.as_ref().map_or(USUAL_TIMES, |(fit, _)| (fit.mtbf.mean_s, fit.mttr.mean_s));
        let (mtbf, mttr) = (self.mtbf.map_or(mtbf, |it| it.0), self.mttr.map_or(mttr, |it| it.0));
        let (repair, repairs) = match self.repair {
            RepairName::Exponential => (Repair::Exponential, "exponential"),
            RepairName::Fixed => (Repair::Fixed, "fixed"),
        };
        let host = Host::new(mtbf, mttr, repair).map_err(blame_option)?;
        let standby = Standby {
            ready: self.ready.0,
            age: self.age.unwrap_or_default().0,
            update_rate: self.update_rate.unwrap_or_default().0,
            apply_rate: self.apply_rate.unwrap_or_default().0,
        };
        let switch = standby.switch_time().map_err(blame_option)?;
        page.prose(format!(
            "Hosts fail independently, after {} on average (--mtbf).\nRepairs are {repairs} and take {} (--mttr).",
            time(mtbf),
            time(mttr)
        ));
        let json = json!({
            "mtbf_s": mtbf,
            "mttr_s": mttr,
            "repair": repair,
            "switch_s": switch,
            "copies": self.copies(&mut page, host, switch),
            "double_failure": double_failure(&mut page, host, switch),
            "resiliency": self.resiliency(&mut page, host).map_err(blame_option)?,
            "outages": log.map(|(_, json)| json),
        });
        Ok(Answer { page, json })
    }

    fn copies(&self, page: &mut Page, host: Host, switch: f64) -> Vec<Value> {
        let all = (1..=self.copies).map(|copies| {
            (copies, host.copies_down(copies, 0.0), host.copies_down(copies, switch))
        });
        page.heading(format!(
            "Copies: backups that are hot, or that take {} to ready and catch up",
            time(switch)
        ));
        let row = |(copies, hot, readied): (u32, f64, f64)| {
            [
                copies.to_string(),
                availability(hot),
                time(hot * YEAR),
                availability(readied),
                time(readied * YEAR),
            ]
        };
        page.table(
            0,
            headed(
                ["copies", "hot", "down a year", "readied", "down a year"],
                all.clone().map(row),
            ),
        );
        let entry = |(copies, hot, readied): (u32, f64, f64)| json!({ "copies": copies, "hot": 1.0 - hot, "hot_down": hot, "readied": 1.0 - readied, "readied_down": readied });
        all.map(entry).collect()
    }

    fn resiliency(&self, page: &mut Page, host: Host) -> Result<Value, Problem> {
        let holders = self.resiliency;
        let most = self.hosts.unwrap_or(holders + 3);
        let message = format!("{holders}-host resiliency needs at least {holders} hosts");
        backstay_actors::require(
            most >= holders,
            "hosts",
            &message,
            "add hosts, or lower --resiliency",
        )?;
        let (mut table, mut services) = (Vec::new(), Vec::new());
        for service in (holders..=most).map(|hosts| host.resilience(holders, hosts)) {
            let errors = service.undetected_error_interval(self.error_every.0)?;
            let (down, at_worst) = (time(service.down * DAY), time(service.down_at_worst * DAY));
            table.push([
                service.hosts.to_string(),
                availability(service.down),
                down,
                at_worst,
                time(errors),
            ]);
            let mut entry = json!(service);
            entry["availability"] = json!(1.0 - service.down);
            entry["undetected_error_every_s"] = json!(errors);
            services.push(entry);
        }
        page.heading(format!("{holders}-host resiliency"));
        page.table(
            0,
            headed(
                ["hosts", "available", "down a day", "at worst", "degraded: an error every"],
                table,
            ),
        );

        let integrity = host.integrity_interval(holders, self.window.0)?;
        let enough = host.hosts_for(self.target.0, holders, |_| holders);
        let majority = host.hosts_for(self.target.0, 1, |hosts| hosts / 2 + 1);
        let count =
            |hosts: Option<u32>| hosts.map_or(format!("over {MOST_HOSTS}"), |it| it.to_string());
        page.prose(format!(
            "At worst, the service is also down while too few hosts are up for a safe take-over.\n\
             In degraded mode a lone host serves, and misses errors that come every {}.\n\
             All holders of an update fail within {} of each other once in {}.",
            time(self.error_every.0),
            time(self.window.0),
            time(integrity),
        ));
        page.heading(format!("Hosts needed for {}", availability(1.0 - self.target.0)));
        page.table(
            1,
            labelled([
                (&format!("with {holders} up"), count(enough)),
                ("with a majority up", count(majority)),
            ]),
        );
        Ok(json!({
            "holders": holders,
            "services": services,
            "integrity_interval_s": integrity,
            "target": self.target,
            "hosts_needed": enough,
            "hosts_needed_for_majority": majority,
        }))
    }
}

fn double_failure(page: &mut Page, host: Host, switch: f64) -> Value {
    let failure = host.double_failure(switch);
    page.heading("When the primary fails");
    page.table(
        1,
        labelled([
            ("the backup fails during the repair", percent(failure.chance)),
            ("which happens every", time(failure.every_s)),
            ("the repair then has to run", time(failure.repair_left_s)),
            ("and ends before a third copy is readied", percent(failure.third_copy_too_late)),
        ]),
    );
    json!(failure)
}
