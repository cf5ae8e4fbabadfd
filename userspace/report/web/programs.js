// SPDX-License-Identifier: MIT
// What became of a lab's programs, and what they printed.
"use strict";

const PROGRAMS_UNFOLDED = 4;
// As in the summary: the clock may lag by 20 ms without waiting, which is a tenth of this.
const SHORTEST_TIMED_NS = 200e6;
const TOLERATED_EXCESS = 1.1;

/** @param {Program} program */
function programOutcome({failure, state, exit_status: status}) {
    return html("span", {class: failure || status ? "pill bad" : "pill"},
        failure || (status === null ? state.replace(/_/g, " ") : `status ${status}`));
}

/**
 * Where fabric time has waited for the machine, the lab's dilation converts a program's rates wrongly.
 * @param {Program} program @param {number} dilation
 */
function ownDilation({start_ns: from, end_ns: to, wall_ns: wallNs}, dilation) {
    const own = from !== null && to && to > from && wallNs && wallNs >= SHORTEST_TIMED_NS ? wallNs / (to - from) : 0;

    return own > dilation * TOLERATED_EXCESS && `, at a dilation of its own: ${own.toFixed(own < 100 ? 1 : 0)}`;
}

/** @param {Program} program @param {number} dilation @param {boolean} open */
function programDetails(program, dilation, open) {
    const {name, host, run, output, start_ns: from, end_ns: to, output_left_out_bytes: leftOut} = program;
    const span = from === null ? "" : `from ${formatTime(from)}` + (to === null ? "" : ` to ${formatTime(to)}`);

    return html("details", open ? {class: "program", open: ""} : {class: "program"},
        html("summary", {}, `${name} on ${host} `, programOutcome(program), " ",
            html("span", {class: "caption"}, span, ownDilation(program, dilation))),
        html("pre", {}, html("b", {}, `$ ${run.trimEnd()}\n`),
            leftOut > 0 && html("i", {}, `(${formatBytes(leftOut)} left out)\n`), output));
}

/** @param {Recording} run */
function programsCard({programs = [], dilation = NaN}) {
    const scale = dilation ? ` The lab's dilation was ${dilation}: multiply their rates by that.` : "";

    if (!programs.length)
        return null;
    return card("Programs", `Their spans are in fabric time, but what they print is by the wall clock.${scale}`,
        ...programs.map(program =>
            programDetails(program, dilation, programs.length <= PROGRAMS_UNFOLDED || program.failure !== null)));
}
