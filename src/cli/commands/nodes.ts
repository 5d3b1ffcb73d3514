import { nodes } from "../../admin/index.ts";
import { showBar, showMoment, showNode, showUnknownEnd, statusOf } from "../../admin/node-status.ts";
import type { NodeReport, NodesReport } from "../../admin/nodes.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { jsonFlag } from "../flags.ts";
import { tell } from "../io.ts";
import { escapeControls, printJson, printTables, settingsRows } from "../tables.ts";

export const command: Command = adminCommand<{ json?: boolean }>({
  summary: "Show who holds which node, how full the pool is, and the sequences",
  local: true,
  flags: [jsonFlag()],
  examples: ["graupel nodes", "graupel nodes --store ./ids --json"],
  async run({ json, ...options }, io) {
    const report = await nodes(options);
    const heading = [...settingsRows(report.namespace, report), ...poolRows(report)];
    const tables = [heading, nodeRows(report), reservedNodeRows(report), releaseRows(report), sequenceRows(report)];
    await (json ? printJson(io, report) : printTables(io, ...tables));
    for (const { error } of report.unreadable) tell(io, `${escapeControls(error.message)} [${error.code}]`);
    return report.unreadable.length > 0 ? 1 : 0;
  },
});

function poolRows(report: NodesReport): string[][] {
  const { total, held, expired, free, freeAt } = report.pool;
  const parts = [
    `${held} held and ${free} free of ${total}`,
    expired > 0 && `${expired} expired`,
    freeAt !== null && `the first frees up at ${freeAt}`,
  ];
  const bar = showBar(report);
  return [["pool", parts.filter(Boolean).join("; ")], ...(bar === undefined ? [] : [["bar", bar]])];
}

function nodeRows(fleet: NodesReport): string[][] {
  const { nodes, now } = fleet;
  const row = (report: NodeReport) => {
    const { label, notes, endsAt } = statusOf(report, fleet);
    const { owner } = report;
    return [
      showNode(report),
      [label, ...notes].join(", "),
      endsAt === null ? showUnknownEnd(report, now) : showMoment(endsAt, now),
      owner === null ? "-" : `${owner.host} pid ${owner.pid}`,
    ];
  };
  return nodes.length === 0 ? [] : [["NODE", "STATE", "UNTIL", "OWNER"], ...nodes.map(row)];
}

function reservedNodeRows({ reservedNodes }: NodesReport): string[][] {
  const rows = reservedNodes.map((reserved) => [
    showNode(reserved),
    reserved.name,
    reserved.complete ? reserved.from : "incomplete: reserve it again",
  ]);
  return rows.length === 0 ? [] : [["NODE", "RESERVED FOR", "FROM"], ...rows];
}

function releaseRows({ releases }: NodesReport): string[][] {
  const rows = releases.map((release) => [showNode(release), release.name, release.from]);
  return rows.length === 0 ? [] : [["NODE", "RELEASED BY", "FROM"], ...rows];
}

function sequenceRows({ sequences }: NodesReport): string[][] {
  const rows = sequences.map(({ name, mode, next, left, halted, awaitsResume }) => [
    name,
    halted === null && !awaitsResume ? mode : `${mode}, halted`,
    left === "0" ? "-" : next,
    left,
  ]);
  return rows.length === 0 ? [] : [["SEQUENCE", "MODE", "NEXT", "LEFT"], ...rows];
}
