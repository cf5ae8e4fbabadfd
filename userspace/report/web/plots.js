// SPDX-License-Identifier: MIT
// What each panel of the timeline shows, and how its lines come out of the samples.
"use strict";

/** Pauses and single packets make rates jump, so they are averaged over this part of the time shown. */
const SMOOTHING_SHARE = 1 / 50;

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {Values} values one for each sample
 * @property {string} [colour] a line without one gets the next that is free
 * @property {Line[]} [guides] thresholds, which are drawn dashed
 *
 * @typedef {object} Plot
 * @property {string} id
 * @property {SeriesKind} kind
 * @property {string} title
 * @property {string} caption
 * @property {string} empty what to say if there is nothing to draw; with nothing to say, the plot is left out
 * @property {Format} format
 * @property {number} height
 * @property {(samples: Samples, shownNs: number) => Line[]} lines the most telling first
 * @property {"shaded" | "filled"} [lanes] each line is a row, which shows a share in this way
 */

/** @param {Values} values */
function highest(values) {
    return values.reduce((/** @type {number} */ most, value) => Math.max(most, value || 0), 0);
}

/** @param {Samples} samples @param {Values} amounts @param {number} unitNs */
function perTime({edges_ns: edges}, amounts, unitNs) {
    return amounts.map((amount, i) => amount === null ? null : amount * unitNs / Math.max(edges[i + 1] - edges[i], 1));
}

/**
 * The mean looks back only, so that nothing shows before its cause.
 * @param {Samples} samples @param {Values} rates @param {number} shownNs
 */
function smooth({edges_ns: edges}, rates, shownNs) {
    return rates.map((rate, last) => {
        let first = last, sum = 0;
        while (first > 0 && rates[first - 1] !== null &&
            edges[last + 1] - edges[first - 1] <= shownNs * SMOOTHING_SHARE)
            first--;
        for (let i = first; i <= last; i++)
            sum += (rates[i] || 0) * (edges[i + 1] - edges[i]);
        return rate === null ? null : sum / Math.max(edges[last + 1] - edges[first], 1);
    });
}

/**
 * A line for each series that has something to show. Those that findings name lead.
 * @param {Samples} samples @param {SeriesKind} kind
 * @param {(values: Record<string, Values>, series: Series) => Omit<Line, "name"> & {note?: string} | false} draw
 * @returns {Line[]}
 */
function linesOf(samples, kind, draw) {
    const named = (/** @type {Series} */ series) => Number((samples.findings || []).some(finding =>
        finding.kind === "victim" ? series.from === finding.from && series.to === finding.to
            : finding.kind === "root_congestion" && series.port === finding.port));

    return [...samples.series[kind].list].sort((a, b) => named(b) - named(a)).flatMap(series => {
        const line = draw(series.values, series);
        const name = series.from ? `${series.from}→${series.to}`
            : `${series.port}${series.priority === 3 ? "" : `/${series.priority}`}`;
        return line && highest(line.values) ? [{name: line.note ? `${name} (${line.note})` : name, ...line}] : [];
    });
}

/** @param {Samples} samples @param {number} shownNs @returns {Line[]} */
function signalLines(samples, shownNs) {
    const signals = [["marked_packets", "ECN marks", "#e69f00"], ["cnp_packets", "CNPs", "#0072b2"],
        ["pause_frames", "Pause frames", "#c62828"], ["dropped_frames", "Drops", "#17202b"],
        ["trimmed_frames", "Trimmed", "#009e73"]];

    return samples.series.fabric.list.flatMap(({values}) => signals
        .filter(([column]) => column in values && highest(values[column]))
        .map(([column, name, colour]) => ({name, colour,
            values: smooth(samples, perTime(samples, values[column], 1e6), shownNs)})));
}

/**
 * DCQCN goes without saying, and is all that older recordings had.
 * @param {Series} series
 */
function otherController({controller}) {
    return controller === "DCQCN" || controller === "no controller" ? undefined : controller;
}

/**
 * DCQCN has an alpha from its first CNP on.
 * @param {Series} series
 */
function wasSlowed(series) {
    const {allowed_bps: allowed, alpha_ratio: alpha} = series.values, most = highest(allowed);

    return otherController(series) ? allowed.some(bps => bps !== null && bps < most) : highest(alpha) > 0;
}

/** @type {Plot[]} */
const PLOTS = [{
    id: "queues", kind: "queues", title: "Queue depth", format: formatBytes, height: 190,
    caption: "The peak in each sample. ECN marks some packets above Kmin, and all above Kmax.",
    empty: "No frame waited in a switch.",
    lines: samples => linesOf(samples, "queues", values => ({values: values.peak_bytes, guides: [
        {name: "Kmin", values: values.kmin_bytes, colour: "#b86e00"},
        {name: "Kmax", values: values.kmax_bytes, colour: "#6b3d00"}]})),
}, {
    id: "ingress", kind: "ingress", title: "Buffer held by each ingress port", format: formatBytes, height: 160,
    caption: "Under PFC a port pauses its neighbour at the XOFF threshold. A dynamic one falls as the buffer fills.",
    empty: "No lossless class held any buffer.",
    lines: samples => linesOf(samples, "ingress", values => ({values: values.peak_bytes,
        guides: [{name: "XOFF", values: values.xoff_threshold_bytes}]})),
}, {
    id: "pauses", kind: "pauses", title: "Paused ports", format: formatShare, height: 62, lanes: "shaded",
    caption: "Red while a port was paused or out of credit, and paler where that was for part of a sample.",
    empty: "No port was paused.",
    lines: samples => linesOf(samples, "pauses", values => ({values: perTime(samples, values.paused_ns, 1)})),
}, {
    id: "uplinks", kind: "uplinks", title: "Uplink load", format: formatShare, height: 62, lanes: "filled",
    caption: "A row for each uplink, filled as far as it was busy.", empty: "",
    lines: (samples, shownNs) => samples.series.uplinks.list.map(({port, values}) =>
        ({name: String(port), values: smooth(samples, perTime(samples, values.busy_ns, 1), shownNs)})),
}, {
    id: "signals", kind: "fabric", title: "Marks, CNPs, pauses and drops", height: 130,
    format: rate => rate ? `${formatCount(Number(rate.toPrecision(3)))}/ms` : formatCount(rate),
    caption: "In the whole fabric, averaged over a fiftieth of the time shown.",
    empty: "There were none.", lines: signalLines,
}, {
    id: "rates", kind: "senders", title: "Sending rate", format: formatRate, height: 170,
    caption: "New payload from one host to another, averaged likewise.", empty: "No flow sent anything.",
    lines: (samples, shownNs) =>
        linesOf(samples, "senders", values => ({values: smooth(samples, values.sent_bps, shownNs)})),
}, {
    id: "allowed", kind: "senders", title: "Rate that the controller allows", format: formatRate, height: 140,
    caption: "Signs of congestion cut it: CNPs, echoed marks, delay or telemetry. Their absence raises it again.",
    empty: "No controller lowered a sender's rate.",
    lines: samples => linesOf(samples, "senders", (values, series) =>
        wasSlowed(series) && {values: values.allowed_bps, note: otherController(series)}),
}, {
    id: "window", kind: "senders", title: "Window that the controller allows", format: formatBytes, height: 140,
    caption: "The payload that may be in flight from one host to another.", empty: "",
    lines: samples => linesOf(samples, "senders", (values, series) =>
        Boolean(values.window_bytes) && {values: values.window_bytes, note: otherController(series)}),
}, {
    id: "alpha", kind: "senders", title: "Alpha of DCQCN or DCTCP", format: formatNumber, height: 110,
    caption: "A sender's estimate of congestion. The higher it is, the deeper the next cut.", empty: "",
    lines: samples => linesOf(samples, "senders", (values, series) =>
        ({values: values.alpha_ratio, note: otherController(series)})),
}];

/**
 * The moments that are marked across every panel.
 * @param {Samples} samples @returns {{ns: number, label: string}[]}
 */
function milestones({findings = [], events = []}) {
    /** @type {Record<string, string>} */
    const labels = {set: "settings change", storm_detected: "watchdog", link_down: "link down",
        link_up: "link up"};
    const linkTimes = new Set(events.filter(({event}) => event.startsWith("link_")).map(each => each.time_ns));
    // One mark for each kind and moment. The change that takes a link down or up is named for that.
    const marks = new Map(events
        .filter(({event, time_ns: ns}) => labels[event] && !(event === "set" && linkTimes.has(ns)))
        .map(({time_ns: ns, event}) => [`${ns} ${event}`, {ns, label: labels[event]}]));
    const first = findings.find(({kind}) => kind === "first_signal");

    return [{ns: first && first.first_mark_ns, label: "first mark"},
        {ns: first && first.first_xoff_ns, label: "first XOFF"},
        ...[...marks.values()].slice(0, 24),
    ].flatMap(({ns, label}) => typeof ns === "number" ? [{ns, label}] : []).sort((a, b) => a.ns - b.ns);
}
