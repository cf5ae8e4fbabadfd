// SPDX-License-Identifier: MIT
// The shapes that record/ writes, and the part of dygraphs that the pages use.

type Values = (number | null)[];
type SeriesKind = "fabric" | "queues" | "ingress" | "pauses" | "senders" | "uplinks";

interface Series {
    port?: string;
    priority?: number;
    from?: string;
    to?: string;
    controller?: string;
    values: Record<string, Values>;
}

interface Topology {
    nodes: {name: string, tier: string}[];
    ports: {name: string, node: number, peer: number}[];
}

interface Job {
    name: string;
    collective: string | null;
    ranks: number;
    bytes: number | null;
    repeat: number;
    iterations_done: number;
    status: string;
    failure: string | null;
    start_ns: number | null;
    jct_ns: number | null;
    algbw_bytes_per_s: number | null;
    busbw_bytes_per_s: number | null;
}

interface Rank {
    rank: number;
    host: string;
}

interface StepRow extends Rank {
    percent: Record<string, number[]>;
}

interface Step extends Job {
    compute_input: string;
    compute_ns: number | null;
    exposed_communication_ns: number | null;
    jct_without_communication_ns: number;
    last: Rank | null;
    parallelism: Record<string, {exposed_ns: number | null, calls: number, bytes: number, network_bytes: number}>;
    held_up_by: Rank & {
        compute_ns: number,
        scale_up_ns: number,
        network_ns: number,
        connection: {from: string, to: string} | null,
        link: {port: string, towards: string} | null,
    } | null;
    timeline: {span_ns: number, rows: StepRow[]};
}

interface Program {
    name: string;
    host: string;
    run: string;
    state: string;
    exit_status: number | null;
    failure: string | null;
    start_ns: number | null;
    end_ns: number | null;
    wall_ns: number | null;
    output: string;
    output_left_out_bytes: number;
}

interface Finding {
    kind: string;
    text: string;
    port?: string;
    from?: string;
    to?: string;
    set?: string[];
    first_mark_ns?: number | null;
    first_xoff_ns?: number | null;
}

/** What a report and the live page have in common. */
interface Samples {
    name: string;
    description: string | null;
    edges_ns: number[];
    series: Record<SeriesKind, {cut: boolean, list: Series[]}>;
    busy: number[];
    paused: number[];
    findings?: Finding[];
    fast_forward?: {skipped_share: number, stretches: {start_ns: number, end_ns: number}[]};
    events?: {time_ns: number, event: string}[];
}

interface Recording extends Samples {
    label?: string;
    status: string;
    duration_ns: number;
    totals: Record<string, number>;
    deadlock: {cycle: string[], broken_by_watchdog: boolean} | null;
    findings: Finding[];
    topology: Topology;
    lab: object;
    in_effect?: Record<string, unknown[]>;
    workloads: number;
    traffic: {name: string, flows: number, fairness: number | null, end_ns: number | null,
        goodput_min_bps: number | null, goodput_max_bps: number | null}[];
    jobs: Job[];
    programs?: Program[];
    dilation?: number;
    overall: {goodput_bps?: number | null, jobs?: number, unfinished_jobs?: number, job_time_ns?: number | null,
        busbw_bytes_per_s?: number | null};
    flows: {count: number, finished: number, curve: [number, number][],
        first: {from: string, to: string, goodput_bps: number | null}[]};
}

/** `written` has the lab file's own text for each key that a control sets. */
type LiveSettings = Record<string, number | boolean> & {written: Record<string, string | null>};

interface LiveSamples extends Samples {
    now_ns: number;
    dilation: number;
    clock_paused: boolean;
    instance: string;
    settings: LiveSettings;
    own_settings: LiveSettings;
    workloads: number;
    running: {count: number, first: string[]};
    topology?: Topology;
}

declare class Dygraph {
    constructor(element: HTMLElement, rows: Values[], options: object);
    updateOptions(options: object): void;
    resize(): void;
    destroy(): void;
    toDomXCoord(x: number): number;
    toDomYCoord(y: number): number;
    toDataXCoord(x: number): number;
    xAxisRange(): [number, number];
}
