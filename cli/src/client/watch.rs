//! `adsum get-deployments --watch`: follows the stream, and resumes it when it drops.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io::Write;
use std::time::Duration;

use adsum_model::api::{ErrorBody, Filter, STORE_FAILS, STORE_UNAVAILABLE, StreamMessage};
use adsum_model::session::code::TOKEN_EXPIRED;
use adsum_model::{Record, scrub};
use adsum_transport::{Backoff, Channel, Endpoint, EndpointError};
use anyhow::bail;
use tokio::time::{Instant, sleep_until};

use super::deployments::none_in_states;
use super::empty::{explained, no_records};
use super::mirror::Mirror;
use super::placeholders::Placeholders;
use super::selection::Query;
use super::state_filter::StateFilter;
use crate::output::records::{Layout, Log, missing_note, record_names, unseen_notes};
use crate::output::screen::Screen;
use crate::output::{self, Format};

/// Three of the stream's heartbeats.
const READ_TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
/// The least time between two drawings of the table.
const MIN_FRAME_INTERVAL: Duration = Duration::from_millis(50);
/// The most, since ages move on even when nothing happens.
const MAX_FRAME_INTERVAL: Duration = Duration::from_secs(1);

enum Display {
    Screen(Screen),
    Lines(Log),
    /// Those printed so far.
    Names(HashSet<String>),
    Json,
    Yaml,
}

/// Why the stream ended, or did not begin.
struct Disconnect {
    why: String,
    /// What the records that fall silent for it say.
    cause: &'static str,
}

impl Disconnect {
    fn unreachable(why: impl ToString) -> Self {
        Self { why: why.to_string(), cause: "the aggregator cannot be reached" }
    }

    fn reported(ErrorBody { code, message, .. }: ErrorBody) -> Self {
        match code.as_str() {
            STORE_UNAVAILABLE => Self { why: message, cause: STORE_FAILS },
            _ => Self::unreachable(message),
        }
    }
}

struct Watch<'a> {
    endpoint: &'a Endpoint,
    filter: &'a Filter,
    states: StateFilter,
    layout: Layout,
    display: Display,
    mirror: Mirror,
    placeholders: Placeholders,
    /// What to say while there are no records.
    no_records: Option<String>,
    /// Why the stream is down.
    outage: Option<String>,
    /// What has been said beside lines of output.
    noted: Vec<String>,
    drawn: Instant,
    next_frame: Instant,
}

pub(super) async fn run(
    endpoint: &Endpoint,
    filter: &Filter,
    states: StateFilter,
    format: Format,
    layout: Layout,
) -> anyhow::Result<()> {
    let display = match format {
        Format::Json => Display::Json,
        Format::Yaml => Display::Yaml,
        Format::Name => Display::Names(HashSet::new()),
        _ => Screen::if_terminal().map_or_else(|| Display::Lines(Log::new(layout)), Display::Screen),
    };
    let mut watch = Watch {
        endpoint,
        filter,
        states,
        layout: Layout { bars: true, ..layout },
        display,
        mirror: Mirror::default(),
        placeholders: Placeholders::default(),
        no_records: None,
        outage: None,
        noted: Vec::new(),
        drawn: Instant::now(),
        next_frame: Instant::now() + MAX_FRAME_INTERVAL,
    };
    tokio::select! {
        Err(error) = watch.keep_following() => Err(error),
        interrupted = crate::signals::interrupted() => Ok(interrupted?),
    }
}

impl Watch<'_> {
    async fn keep_following(&mut self) -> anyhow::Result<Infallible> {
        let mut backoff = Backoff::default();
        loop {
            let query = Query::of(self.filter, "cursor", self.mirror.cursor.as_deref());
            let Disconnect { why, cause } = match self.endpoint.open("/v1/watch", &query).await {
                Ok(channel) => match self.follow(channel).await? {
                    Some(disconnect) => disconnect,
                    None => continue,
                },
                Err(EndpointError::Refused(refusal)) if refusal.is_final() => bail!(refusal.message),
                // It never worked, so the settings are the likelier cause.
                Err(error) if self.outage.is_none() => return Err(error.into()),
                Err(EndpointError::Refused(refusal)) => Disconnect::reported(refusal),
                Err(error) => Disconnect::unreachable(error),
            };
            if self.outage.is_none() {
                backoff.reset();
                self.outage = Some(format!("Lost the aggregator ({why}); nothing shown is current. Reconnecting…"));
            }
            let aged = self.mirror.age(cause);
            let aged = self.in_states(aged);
            self.print(&aged)?;
            self.draw()?;
            tokio::time::sleep(backoff.next(LONGEST_BACKOFF)).await;
        }
    }

    /// Applies one connection's messages, and says why it ended, unless it needs only the next token.
    async fn follow(&mut self, mut channel: Channel) -> anyhow::Result<Option<Disconnect>> {
        let mut heard = Instant::now();
        loop {
            let text = tokio::select! {
                biased;
                () = sleep_until(self.next_frame) => {
                    self.draw()?;
                    continue;
                }
                text = channel.receive() => text,
                () = sleep_until(heard + READ_TIMEOUT) => return Ok(Some(Disconnect::unreachable("it has gone quiet"))),
            };
            heard = Instant::now();
            let message = match text.map(|text| serde_json::from_str(&text)) {
                Err(error) => return Ok(Some(Disconnect::unreachable(error))),
                Ok(Err(error)) => bail!("cannot read the aggregator's stream: {error}; upgrade adsum"),
                Ok(Ok(StreamMessage::Error(error))) if error.code == TOKEN_EXPIRED => return Ok(None),
                Ok(Ok(StreamMessage::Error(error))) if error.is_final() => bail!(scrub(&error.message)),
                Ok(Ok(StreamMessage::Error(error))) => return Ok(Some(Disconnect::reported(error))),
                Ok(Ok(message)) => message,
            };
            let caught_up = matches!(message, StreamMessage::Heartbeat { .. });
            let changed = self.mirror.apply(message);
            let changed = self.in_states(changed);
            if matches!(self.display, Display::Json | Display::Yaml) {
                // First, so that the removal of one does not follow the record that takes its place.
                let placeholders = match caught_up {
                    true => self.placeholders.changes(&self.mirror, self.filter, &self.states),
                    false => self.placeholders.replace_by(&changed),
                };
                self.print(&placeholders)?;
            }
            self.print(&changed)?;
            if caught_up {
                self.caught_up().await;
            }
            self.next_frame = self.next_frame.min(self.drawn + MIN_FRAME_INTERVAL);
        }
    }

    async fn caught_up(&mut self) {
        if self.outage.take().is_some() && !matches!(self.display, Display::Screen(_)) {
            output::note("Reconnected.");
        }
        if self.no_records.is_none() && self.mirror.records.is_empty() {
            self.no_records =
                Some(explained(&no_records(self.filter), self.endpoint, self.filter, &self.mirror.unseen).await);
        }
    }

    /// A person is shown the state in which a record leaves the list, and a script that it is removed.
    fn in_states(&mut self, changed: Vec<Record>) -> Vec<Record> {
        let is_for_a_person = matches!(self.display, Display::Lines(_));
        self.states.apply(changed, if is_for_a_person { std::convert::identity } else { Record::into_removal })
    }

    fn print(&mut self, changed: &[Record]) -> anyhow::Result<()> {
        let text: anyhow::Result<String> = match &mut self.display {
            Display::Screen(_) => return Ok(()),
            Display::Lines(log) => Ok(log.lines(changed, self.mirror.now())),
            Display::Names(printed) => {
                let names = record_names(changed).into_iter().zip(changed).filter(|(_, record)| !record.removed);
                let new = names.map(|(name, _)| name).filter(|name| printed.insert(name.clone()));
                Ok(output::printable_lines(new))
            }
            Display::Json => changed.iter().map(|it| Ok(output::escaped(&serde_json::to_string(it)?) + "\n")).collect(),
            Display::Yaml => changed.iter().map(|it| Ok(format!("---\n{}", serde_saphyr::to_string(it)?))).collect(),
        };
        let mut stdout = std::io::stdout().lock();
        stdout.write_all(text?.as_bytes())?;
        Ok(stdout.flush()?)
    }

    fn draw(&mut self) -> anyhow::Result<()> {
        self.drawn = Instant::now();
        self.next_frame = Instant::now() + MAX_FRAME_INTERVAL;
        let Mirror { records, missing, unseen, .. } = &self.mirror;
        let listed = || records.values().filter(|record| self.states.lists(record));
        let no_records = match listed().next() {
            Some(_) => None,
            None if records.is_empty() => self.no_records.clone(),
            None => Some(none_in_states(self.filter, self.states.states())),
        };
        let notes: Vec<String> = match &self.outage {
            Some(outage) => vec![outage.clone()],
            None => no_records.into_iter().chain(missing_note(missing)).chain(unseen_notes(unseen)).collect(),
        };
        if let Display::Screen(screen) = &mut self.display {
            screen.draw(self.layout, listed().collect(), self.mirror.now(), self.outage.is_some(), &notes)?;
        } else {
            notes.iter().filter(|note| !self.noted.contains(note)).for_each(output::note);
            self.noted = notes;
        }
        Ok(())
    }
}
