//! From a request to an open session, or to a refusal. Either is committed to the audit log first.

use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{AuditEntry, AuditOutcome, Filter};
use adsum_model::link::{Question, Refusal, ReplyBody};
use adsum_model::session::{
    Action, ChosenReplica, DialBack, FromReplica, ReplicaChoice, SessionRequest, SessionSpec, code,
};
use adsum_model::{LocationName, Role, Text, WorkloadKey, scrub};
use adsum_transport::{ChannelError, Packet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::relay::{Session, from_client, lost, relayed};
use super::slots::SessionSlot;
use super::{CollectorTunnel, Sessions, stopped};
use crate::auth::tokens;
use crate::secrets::random_hex;
use crate::selection::{SelectedView, Selection};
use crate::state::{Change, StoredToken};
use crate::writer::{Isolation, Unavailable};

const CHOICE_DEADLINE: Duration = Duration::from_secs(5);
/// This is also how long a ticket is good.
const DIAL_BACK_DEADLINE: Duration = Duration::from_secs(15);
/// Longer than the collector gives Kubernetes, so that the client is told the collector's reason.
const START_DEADLINE: Duration = Duration::from_secs(60);

pub(crate) struct SessionAttempt {
    pub(super) sessions: Arc<Sessions>,
    pub(super) token: StoredToken,
    request: SessionRequest,
    pub(super) entry: AuditEntry,
}

impl SessionAttempt {
    /// `client` names the protocol. A request that makes no sense is no attempt at anything, and is not recorded.
    pub(crate) fn new(
        sessions: Arc<Sessions>,
        mut token: StoredToken,
        client: &str,
        location: LocationName,
        request: SessionRequest,
    ) -> Result<Self, Refusal> {
        request.check().map_err(|fault| Refusal::new(code::BAD_REQUEST, fault))?;
        token.token.act_as(request.action.role());
        let identity = token.token.identity.as_ref();
        let entry = AuditEntry {
            id: random_hex::<8>(),
            time: sessions.shared.now(),
            token: token.token.id.clone(),
            token_name: token.token.name.clone(),
            issuer: identity.map(|it| it.issuer.clone()),
            subject: identity.map(|it| it.subject.clone()),
            role: token.token.grant.role,
            client: client.to_owned(),
            location,
            namespace: request.workload.namespace.as_deref().unwrap_or_default().to_owned(),
            workload: request.workload.name.to_string(),
            workload_kind: None,
            replica: request.choice.replica.clone().map(String::from),
            container: request.choice.container.clone().map(String::from),
            action: request.action.clone(),
            outcome: AuditOutcome::Refused,
            ended_at: None,
            exit_code: None,
            reason: None,
            message: None,
        };
        Ok(Self { sessions, token, request, entry })
    }

    pub(crate) async fn refuse(mut self, why: Refusal) -> Refusal {
        self.explain(&why);
        if let Err(error) = self.audit().await {
            tracing::error!("a refused session is missing from the audit log: {error}");
        }
        why
    }

    /// Refuses it now, if its token could never be granted it.
    pub(crate) async fn authorised(self) -> Result<Self, Refusal> {
        match self.authorise() {
            Ok(()) => Ok(self),
            Err(why) => Err(self.refuse(why).await),
        }
    }

    /// `left` returns if the client gives up waiting.
    pub(crate) async fn open(self, left: impl Future<Output = ChannelError>) -> Result<Session, Refusal> {
        self.open_making_room(left, || None).await
    }

    /// At a cap, `evict` may end another session, and return a signal that fires once that has ended.
    pub(crate) async fn open_making_room(
        mut self,
        left: impl Future<Output = ChannelError>,
        evict: impl Fn() -> Option<CancellationToken>,
    ) -> Result<Session, Refusal> {
        let (slot, spec, first) = match self.admit(evict).await {
            Ok(admitted) => admitted,
            Err(why) => return Err(self.refuse(why).await),
        };
        self.entry.outcome = AuditOutcome::Granted;
        if let Err(error) = self.audit().await {
            let why = format!("nothing was started, since it could not be audited: {error}");
            return Err(self.withdraw(Refusal::new(code::AUDIT_FAILED, why)));
        }
        let started = tokio::select! {
            biased;
            () = self.token.ended.cancelled() => Err(self.why_ended()),
            () = self.sessions.draining.cancelled() => Err(stopped()),
            error = left => Err(from_client(error)),
            started = self.start(spec) => started,
        };
        match started {
            Ok((collector, picked)) => {
                Ok(Session { picked: ChosenReplica { note: first.note, ..picked }, attempt: self, collector, slot })
            }
            Err(why) => {
                drop(slot);
                self.end(Err(&why)).await;
                Err(why)
            }
        }
    }

    /// Returns the spec with its replica and container settled.
    async fn admit(
        &mut self,
        evict: impl Fn() -> Option<CancellationToken>,
    ) -> Result<(SessionSlot, SessionSpec, ChosenReplica), Refusal> {
        self.authorise()?;
        let workload = self.find_workload()?;
        self.entry.workload_kind = Some(workload.kind.clone());
        let slot = loop {
            match self.sessions.slots.take(self.token.hash, &self.entry.location) {
                Ok(slot) => break slot,
                Err(full) => evict().ok_or(full)?.cancelled_owned().await,
            }
        };
        let spec = SessionSpec { workload, choice: self.request.choice.clone(), action: self.request.action.clone() };
        let reply = self.ask(Question::ChooseReplica(spec.clone().into()), CHOICE_DEADLINE).await?;
        let ReplyBody::Chosen(picked) = reply else { return Err(self.unavailable("its collector chose no replica")) };
        let replica = Some(scrub(&picked.replica));
        let container = Some(scrub(&picked.container));
        self.entry.replica = replica.clone().map(String::from);
        self.entry.container = container.clone().map(String::from);
        Ok((slot, SessionSpec { choice: ReplicaChoice { replica, container, ..spec.choice }, ..spec }, *picked))
    }

    fn authorise(&self) -> Result<(), Refusal> {
        let token = &self.token.token;
        let access = token.access();
        let AuditEntry { location, namespace, action, .. } = &self.entry;
        let why = if !token.is_good(self.sessions.shared.now()) || self.token.ended.is_cancelled() {
            return Err(self.why_ended());
        } else if token.grant.role < action.role() {
            let [has, needs] = [token.grant.role, action.role()].map(Role::as_str);
            let fix = tokens::how_to_get(token, action.role());
            format!("the token has the role {has}, and {} needs {needs}; {fix}", action.verb())
        } else if !access.sees_some_of(location) {
            format!("this token does not cover the location {location}; ask an admin for one that does")
        } else if !access.sees(location, namespace) {
            format!("this token does not cover the namespace {namespace}; ask an admin for one that does")
        } else {
            return Ok(());
        };
        Err(Refusal::new(code::FORBIDDEN, why))
    }

    fn find_workload(&self) -> Result<WorkloadKey, Refusal> {
        let view = self.sessions.shared.read();
        let workload = Some(self.request.workload.to_string());
        let filter = Filter { workload, location: Some(self.entry.location.to_string()), ..Filter::default() };
        let selection = Selection::new(&filter, self.token.token.access(), &view);
        let selection = selection.map_err(|fault| Refusal::new(code::BAD_REQUEST, fault.to_string()))?;
        let selected = SelectedView::new(&self.sessions.shared, &view, &selection);
        let found = selected.only_entry().ok_or_else(|| Refusal::new(code::NOT_FOUND, selected.why_no_record()))?;
        Ok(found.entry.key.clone())
    }

    pub(super) fn why_ended(&self) -> Refusal {
        self.token.why_ended(self.sessions.shared.now())
    }

    fn unavailable(&self, why: &str) -> Refusal {
        Refusal::new(code::LOCATION_UNAVAILABLE, format!("cannot reach {}: {why}", self.entry.location))
    }

    async fn ask(&self, question: Question, deadline: Duration) -> Result<ReplyBody, Refusal> {
        let reply = self.sessions.links.ask(&self.entry.location, question, deadline).await;
        match reply.map_err(|why| self.unavailable(&why.to_string()))?.body {
            ReplyBody::Failed { error: why, code: Some(code) } => Err(relayed(&Refusal { code, message: why.into() })),
            ReplyBody::Failed { error: why, code: None } => Err(self.unavailable(&scrub(&why))),
            reply => Ok(reply),
        }
    }

    async fn start(&self, spec: SessionSpec) -> Result<(CollectorTunnel, ChosenReplica), Refusal> {
        let mut ticket = self.sessions.tickets.issue(self.sessions.own_id, &self.entry.location);
        let AuditEntry { id, token, token_name, issuer, .. } = &self.entry;
        let requester = Text::from(match issuer {
            Some(_) => format!("audit entry {id} of {token_name}"),
            None => format!("audit entry {id} of token {token}"),
        });
        let dial_back = Question::DialBack(DialBack { ticket: ticket.secret.clone(), requester, spec }.into());
        let dialling = timeout(DIAL_BACK_DEADLINE, &mut ticket.redeemed);
        // The link's reply matters only if it is a refusal: it may queue behind reports, or be lost with the link.
        let mut collector = tokio::select! {
            biased;
            collector = dialling => collector.ok().and_then(Result::ok).ok_or_else(|| self.unavailable("its collector did not dial back"))?,
            Err(why) = self.ask(dial_back, DIAL_BACK_DEADLINE) => return Err(why),
        };
        let starting = async {
            loop {
                let packet =
                    collector.tunnel.receiver.receive().await.map_err(|error| lost(&self.entry.location, error))?;
                let Packet::Text(text) = packet else { continue };
                match FromReplica::decode(&text) {
                    Ok(Some(FromReplica::Started(picked))) => return Ok(picked),
                    Ok(Some(FromReplica::Failed(why))) => return Err(relayed(&why)),
                    _ => {}
                }
            }
        };
        let picked = timeout(START_DEADLINE, starting).await;
        Ok((collector, picked.map_err(|_| self.unavailable("its collector did not start the session"))??))
    }

    fn explain(&mut self, why: &Refusal) {
        self.entry.reason = Some(why.code.to_string());
        self.entry.message = Some(why.message.clone());
    }

    /// A shared store may have taken the entry without saying so, and it must not stay open.
    fn withdraw(mut self, why: Refusal) -> Refusal {
        self.explain(&why);
        let Self { sessions, entry, .. } = self;
        let holder = sessions.own_id;
        sessions.commit_in_background(move |view, _| {
            let was_taken = view.open_sessions().any(|(_, open)| open.id == entry.id);
            if was_taken { Change::audit(entry, holder) } else { Vec::new() }
        });
        why
    }

    /// Records how a granted session ended. If the store is down, that is done once it is back.
    pub(super) async fn end(mut self, ended: Result<i32, &Refusal>) {
        self.entry.ended_at = Some(self.sessions.shared.now());
        match ended {
            Ok(code) => self.entry.exit_code = matches!(self.entry.action, Action::Exec(_)).then_some(code),
            Err(why) => self.explain(why),
        }
        if self.audit().await.is_err() {
            let holder = self.sessions.own_id;
            let entry = self.entry;
            self.sessions.commit_in_background(move |_, _| Change::audit(entry, holder));
        }
    }

    async fn audit(&self) -> Result<(), Unavailable> {
        let changes = Change::audit(self.entry.clone(), self.sessions.own_id);
        self.sessions.writer.commit(Isolation::Independent, |_, _| changes).await
    }
}
