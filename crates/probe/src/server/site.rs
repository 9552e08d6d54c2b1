//! Answering browsers.

use std::rc::Rc;
use std::sync::Arc;

use dnsgauge_out_of_band::KeyFiles;
use dnsgauge_web::{Handler, Request, Response};
use dnsgauge_wire::NameBuf;
use serde_json::{Value, json};

use super::campaign::{KEY_FOLDER, Server};
use super::state::Channel;
use crate::{EventKind, Label, Subject, TrialId};

const PAGE: &str = include_str!("../../assets/page.html");
const SCRIPT: &str = include_str!("../../assets/probe.js");

/// Starting a trial counts as this many requests, since many DNS queries follow.
const START_COST: u32 = 20;

fn json(value: Value) -> Response {
    Response::new("application/json", value.to_string())
}

impl Server {
    /// The page, the script, and the names of every trial.
    pub fn handler(self: &Arc<Self>) -> Handler {
        let (server, mut files) = (self.clone(), KeyFiles::default());
        self.zones
            .cases
            .iter()
            .filter_map(|case| case.key.file.clone())
            .for_each(|file| files.add(file));
        let keys = files.handler();
        Rc::new(move |request: &Request<'_>| {
            let response = server.answer_browser(request, &keys);
            response
                .with("access-control-allow-origin", "*")
                .with("cross-origin-resource-policy", "cross-origin")
        })
    }

    fn answer_browser(&self, request: &Request<'_>, keys: &Handler) -> Response {
        let host = request.host.parse::<NameBuf>().ok();
        let child = host.as_ref().and_then(|host| self.zones.child(host.name()));
        let text = child.map(|it| String::from_utf8_lossy(it.first_label()).to_ascii_lowercase());
        let (label, client) =
            (text.as_deref().and_then(|text| self.zones.label(text)), request.client);
        let trial = label
            .map(|it| it.0)
            .or(TrialId::parse(request.query).filter(|_| request.path == "/done"));
        if !self.admits(
            Channel::Web,
            trial,
            client,
            if request.path == "/start" { START_COST } else { 1 },
        ) {
            label.iter().for_each(|label| self.note_rate_limited(label.0, client));
            return Response::error(429, "Too many requests\n");
        }
        let response = match (label, request.path) {
            (Some(Label(trial, subject)), _) => {
                self.record(trial, client, EventKind::Web(subject));
                // No other request will come for this name.
                Response::new("text/plain", "").with("connection", "close")
            }
            (_, "/") => Response::new("text/html; charset=utf-8", self.page()),
            (_, "/probe.js") => {
                return Response::new("text/javascript", SCRIPT).cached("max-age=3600");
            }
            (_, "/start") if !(self.state().log)("") => {
                Response::error(503, "The log takes no more\n")
            }
            (_, "/start") => json(self.start(request)),
            (_, "/done") => match trial.and_then(|it| self.finish(it, request)) {
                Some(result) => json(result),
                None => Response::error(404, "No such trial\n"),
            },
            (_, path) if path.starts_with(KEY_FOLDER) => return keys(request),
            _ => Response::error(404, "Not found\n"),
        };
        response.cached("no-store")
    }

    /// The page, which tells visitors what is logged about them.
    fn page(&self) -> String {
        let logged = match self.logs_addresses {
            true => "your full IP address and that of your resolver",
            false => "your network and your resolver's (the /24 or /48, not the address)",
        };
        PAGE.replace("{logged}", logged)
    }

    fn start(&self, request: &Request<'_>) -> Value {
        let (trial, cases) =
            (TrialId::new(), Vec::from_iter(self.zones.cases.iter().map(|it| &it.name[..])));
        self.record(trial, request.client, EventKind::Start(&cases.join(",")));
        let subjects = cases.iter().flat_map(|case| [Subject::Good(case), Subject::Bad(case)]);
        let names = [Subject::Control]
            .into_iter()
            .chain(subjects)
            .flat_map(|it| Label(trial, it).below(self.zones.origin.name()));
        let hosts =
            Vec::from_iter(names.map(|name| name.to_string().trim_end_matches('.').to_owned()));
        json!({ "trial": trial.to_string(), "hosts": hosts })
    }

    fn finish(&self, id: TrialId, request: &Request<'_>) -> Option<Value> {
        self.state().is_of_visitor(Some(id)).then_some(())?;
        self.record(id, request.client, EventKind::Done);
        let trial = self.state().trial(id)?.clone();
        let results = self.tested.iter().map(|&index| {
            let (case, class) = (&self.zones.cases[index.at], trial.verdict(index).map(|it| it.class));
            json!({ "algorithm": case.name, "title": case.key.algorithm.title, "class": class, "tcp": trial.used_tcp(index.at) })
        });
        Some(json!({ "set_aside": trial.set_aside(), "results": Vec::from_iter(results) }))
    }
}
