//! The rows that run servers.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use crate::cases::{self, Case};
use crate::issuer::Issuer;
use crate::process::{self, BOTH_CORES, Process, SERVER_CORE, Side};
use crate::report::{Report, Unit};
use crate::stdio::Pipes;
use crate::{Plan, build, http};

/// A server program, and the environment that it runs in.
#[derive(Clone, Copy)]
struct Setup<'a> {
    group: &'static str,
    program: &'static str,
    environment: &'a [(&'a str, &'a str)],
    cores: &'static [usize],
    connections: usize,
}

const STANDARD: Setup = Setup {
    group: "main",
    program: "standard",
    environment: &[],
    cores: SERVER_CORE,
    connections: 16,
};
const WIDE: Setup = Setup {
    group: "wide",
    program: "wide",
    ..STANDARD
};
const MANY_TOOLS: Setup = Setup {
    environment: &[("EXTRA_TOOLS", "10000")],
    ..WIDE
};

/// One turn under load.
struct Measurement {
    latencies: Vec<Duration>,
    cpu: Duration,
    wall: Duration,
}

impl Measurement {
    fn cpu_per_request(self) -> f64 {
        self.cpu.as_secs_f64() / self.latencies.len() as f64
    }

    fn wall_per_request(self) -> f64 {
        self.wall.as_secs_f64() / self.latencies.len() as f64
    }

    fn p99(mut self) -> f64 {
        self.latencies.sort();
        self.latencies[self.latencies.len() * 99 / 100].as_secs_f64()
    }
}

struct Bench<'a> {
    plan: &'a Plan,
    report: &'a mut Report,
    built: HashMap<(Side, &'static str), PathBuf>,
}

impl Bench<'_> {
    /// A way to start each side, if the row is wanted.
    fn prepare<'s>(
        &mut self,
        name: &str,
        setup: Setup<'s>,
    ) -> Result<Option<impl Fn(Side) -> Command + use<'s>>> {
        if !self.plan.wants(setup.group, name) {
            return Ok(None);
        }
        for side in Side::BOTH {
            if let Entry::Vacant(place) = self.built.entry((side, setup.program)) {
                place.insert(build::program(side, setup.program)?);
            }
        }
        let programs = Side::BOTH.map(|side| self.built[&(side, setup.program)].clone());
        Ok(Some(move |side: Side| {
            let mut command = process::command(&programs[side as usize]);
            command.envs(setup.environment.iter().copied());
            command
        }))
    }

    /// `case` can depend on the side, and ask its server first.
    fn http_by(
        &mut self,
        name: &str,
        goal: f64,
        setup: Setup,
        figure: fn(Measurement) -> f64,
        case: impl Fn(Side, SocketAddr) -> Result<Case>,
    ) -> Result<()> {
        let Some(command) = self.prepare(name, setup)? else {
            return Ok(());
        };
        let turn = self.plan.turn;
        self.report
            .compare(name, Unit::Seconds, goal, self.plan.rounds, |side| {
                // Costs differ by a tenth or more from one launch to the next, so each round has its own.
                let (process, address) = Process::listen(&mut command(side), setup.cores)?;
                let case = case(side, address)?;
                let (_, length) = http::once(address, &case)?;
                http::load(address, &case, length, setup.connections, turn / 2)?;
                let (cpu, started) = (process.cpu_time()?, Instant::now());
                let latencies = http::load(address, &case, length, setup.connections, turn)?;
                Ok(figure(Measurement {
                    latencies,
                    cpu: process.cpu_time()? - cpu,
                    wall: started.elapsed(),
                }))
            })
    }

    fn http(&mut self, name: &str, goal: f64, setup: Setup, case: &Case) -> Result<()> {
        self.http_by(name, goal, setup, Measurement::cpu_per_request, |_, _| {
            Ok(case.clone())
        })
    }

    /// Measures a fresh process in each round, from the moment before its start.
    fn stdio(
        &mut self,
        name: &str,
        unit: Unit,
        (goal, rounds): (f64, usize),
        setup: Setup,
        measure: impl Fn(&Process, &mut Pipes, Instant) -> Result<f64>,
    ) -> Result<()> {
        let Some(command) = self.prepare(name, setup)? else {
            return Ok(());
        };
        self.report.compare(name, unit, goal, rounds, |side| {
            process::pin(setup.cores)?;
            let started = Instant::now();
            let mut process = Process::start(&mut command(side), setup.cores)?;
            let mut pipes = Pipes::of(&mut process)?;
            measure(&process, &mut pipes, started)
        })
    }

    fn stdio_load(
        &mut self,
        name: &str,
        goal: f64,
        setup: Setup,
        case: &Case,
        in_flight: u64,
    ) -> Result<()> {
        let turn = self.plan.turn;
        self.stdio(
            name,
            Unit::Seconds,
            (goal, self.plan.rounds),
            setup,
            |process, pipes, _| {
                pipes.load(case, in_flight, turn / 4)?;
                let cpu = process.cpu_time()?;
                let count = pipes.load(case, in_flight, turn)?;
                Ok((process.cpu_time()? - cpu).as_secs_f64() / count as f64)
            },
        )
    }

    fn start_to_list(&mut self, name: &str, setup: Setup, list: &Case) -> Result<()> {
        // A round is over in a moment, and so varies more.
        let rounds = 9 * self.plan.rounds;
        self.stdio(
            name,
            Unit::Seconds,
            (2.0, rounds),
            setup,
            |_, pipes, started| {
                let (mut page, arrived) = pipes.once(list)?;
                let mut waited = arrived - started;
                while let Some(cursor) = page.get("nextCursor") {
                    let (next, asked) = (cases::page(cursor), Instant::now());
                    let (result, arrived) = pipes.once(&next)?;
                    (page, waited) = (result, waited + (arrived - asked));
                }
                Ok(waited.as_secs_f64())
            },
        )
    }

    fn main_rows(&mut self) -> Result<()> {
        let add = cases::add("add");
        self.http("HTTP, small call", 3.0, STANDARD, &add)?;
        self.http("HTTP, `tools/list`", 6.0, STANDARD, &cases::list())?;
        self.http(
            "HTTP, 64 kB of text with escapes, echoed",
            2.0,
            STANDARD,
            &cases::echo(64_000),
        )?;
        self.http(
            "HTTP, 10,000 rows (800 kB)",
            6.0,
            STANDARD,
            &cases::ingest(10_000),
        )?;
        self.stdio_load("stdio, 64 calls in flight", 5.0, STANDARD, &add, 64)?;
        self.stdio_load("stdio, one call at a time", 2.5, STANDARD, &add, 1)?;
        self.start_to_list("Start to first list (wall time)", STANDARD, &cases::list())?;
        for (name, field) in [
            ("Resident memory", "VmRSS:"),
            ("Resident memory that is not shared", "RssAnon:"),
        ] {
            self.stdio(
                name,
                Unit::Bytes,
                (2.0, self.plan.rounds),
                STANDARD,
                |process, pipes, _| {
                    pipes.once(&cases::list())?;
                    pipes.load(&add, 1, Duration::from_millis(50))?;
                    process.memory(field)
                },
            )?;
        }
        self.stdio(
            "Size of the list of 103 tools",
            Unit::Bytes,
            (1.0, 1),
            STANDARD,
            |_, pipes, _| Ok(pipes.once(&cases::list())?.0["tools"].to_string().len() as f64),
        )
    }

    fn authorised_row(&mut self) -> Result<()> {
        let (issuer, mut add) = (Issuer::start()?, cases::add("add"));
        add.headers
            .push(("authorization", format!("Bearer {}", issuer.token)));
        let setup = Setup {
            program: "minimal",
            environment: &issuer.environment(),
            ..WIDE
        };
        self.http("Authorised call, one RS256 token", 2.0, setup, &add)
    }

    fn wide_rows(&mut self) -> Result<()> {
        let standard = Setup {
            group: "wide",
            ..STANDARD
        };
        self.http("Plain `fn` tool, HTTP", 2.0, WIDE, &cases::add("add_plain"))?;
        let alone = Setup {
            connections: 1,
            ..WIDE
        };
        self.http(
            "Plain `fn` tool, HTTP, one connection",
            2.0,
            alone,
            &cases::add("add_plain"),
        )?;
        self.http(
            "Small call, HTTP, one connection",
            2.0,
            alone,
            &cases::add("add"),
        )?;
        self.stdio_load(
            "Plain `fn` tool, stdio, one at a time",
            2.0,
            WIDE,
            &cases::add("add_plain"),
            1,
        )?;
        self.http(
            "Constrained arguments (rmcp checks none)",
            2.0,
            WIDE,
            &cases::booking(2),
        )?;
        self.http_by(
            "Repaired arguments (rmcp gets clean ones)",
            2.0,
            WIDE,
            Measurement::cpu_per_request,
            |side, _| {
                Ok(if side == Side::Lathe {
                    cases::booking("2")
                } else {
                    cases::booking(2)
                })
            },
        )?;
        self.http(
            "Structured result, 5,000 rows",
            2.0,
            WIDE,
            &cases::table(5_000),
        )?;
        self.http("Image result, 1 MB", 2.0, WIDE, &cases::image(333_333))?;
        self.http("Resource template", 2.0, WIDE, &cases::note())?;
        self.http("Prompt", 2.0, WIDE, &cases::prompt())?;
        self.http(
            "Small call from a 2025-11-25 client",
            2.0,
            WIDE,
            &cases::older_add(),
        )?;
        self.http(
            "Progress stream, 20 notifications",
            2.0,
            WIDE,
            &cases::progress(20),
        )?;
        self.http("Sealed state, asking", 2.0, WIDE, &cases::question())?;
        self.http_by(
            "Sealed state, answering",
            2.0,
            WIDE,
            Measurement::cpu_per_request,
            |_, address| {
                Ok(cases::answer(
                    http::once(address, &cases::question())?.0["requestState"].take(),
                ))
            },
        )?;
        self.http(
            "10,000 tools, one call",
            2.0,
            MANY_TOOLS,
            &Case::call("extra_7777", json!({"key_7777": "x"}), "7777"),
        )?;
        self.start_to_list(
            "10,000 tools, start to whole list (wall time)",
            MANY_TOOLS,
            &cases::first_page(),
        )?;
        let varied = Setup {
            program: "varied",
            ..WIDE
        };
        self.start_to_list(
            "Varied tools, start to first list (wall time)",
            varied,
            &cases::first_page(),
        )?;
        self.http(
            "HTTP, 640 kB of text, echoed",
            2.0,
            standard,
            &cases::echo(640_000),
        )?;
        self.http_by(
            "p99 latency of small calls under load",
            2.0,
            standard,
            Measurement::p99,
            |_, _| Ok(cases::add("add")),
        )?;
        let rows = cases::ingest(1_000);
        self.http_by(
            "1,000 rows, one core (wall time)",
            2.0,
            standard,
            Measurement::wall_per_request,
            |_, _| Ok(rows.clone()),
        )?;
        let two_cores = Setup {
            cores: BOTH_CORES,
            ..standard
        };
        self.http_by(
            "1,000 rows, two cores (wall time)",
            2.0,
            two_cores,
            Measurement::wall_per_request,
            |_, _| Ok(rows.clone()),
        )
    }
}

pub fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    let mut bench = Bench {
        plan,
        report,
        built: HashMap::new(),
    };
    bench.main_rows()?;
    bench.wide_rows()?;
    bench.authorised_row()
}
