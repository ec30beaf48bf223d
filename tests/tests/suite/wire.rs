//! A served site stops, with the cause, rather than send what no peer could read.

use backstay::actors::serve::{Answer, Clocks, Input, Outlet, Sight, Token, process};
use backstay::prelude::*;

backstay::data! {
    struct Greeting {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        number: Option<u32>,
    }
}

struct Greeter;

impl Site for Greeter {
    type Config = Option<u32>;
    type Service = kv::Store;
    type Message = Greeting;
    type Timer = ();
    type Record = ();

    fn start(&number: &Option<u32>, _: &[()], cx: &mut Context<Self>) -> Self {
        cx.send(SiteId(1), Greeting { number });
        Self
    }

    fn on_request(&mut self, _: RequestId, _: kv::Op, _: &mut Context<Self>) {}
    fn on_message(&mut self, _: SiteId, _: Greeting, _: &mut Context<Self>) {}
    fn on_timer(&mut self, (): (), _: &mut Context<Self>) {}
}

/// Counts the messages.
struct Sent(usize);

impl Outlet for Sent {
    fn send(&mut self, _: SiteId, _: &[u8]) {
        self.0 += 1;
    }

    fn answer(&mut self, _: RequestId, _: Answer) {}
    fn wake(&mut self, _: Time, _: Token) {}
    fn write(&mut self, _: &[u8]) {}
    fn clear(&mut self) {}
    fn sync(&mut self, _: Token) {}
    fn observe(&mut self, _: Sight, _: std::fmt::Arguments) {}
}

#[test]
fn a_message_with_a_skipped_field_is_refused_by_its_sender() {
    let greet = |number| {
        let (now, mut sent) = (Clocks { monotonic: Time::ZERO, wall: Time::ZERO }, Sent(0));
        let outcome =
            process::<Greeter>(number, SiteId(0), 2, 0).handle(now, Input::Start(&[]), &mut sent);
        (outcome.map_err(|error| error.to_string()), sent.0)
    };
    assert_eq!(greet(Some(1)), (Ok(()), 1));
    let (outcome, sent) = greet(None);
    assert!(sent == 0 && outcome.unwrap_err().contains("Greeting` does not survive postcard"));
}
