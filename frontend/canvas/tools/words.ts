import { Eye, PenLine, ShieldAlert } from "lucide-react";

export const MAX_TOOLS = 128;
export const MAX_TABLES = 20;

export const EFFECTS = {
  read: { icon: Eye, label: "Only reads", short: "Only reads" },
  write: { icon: PenLine, label: "Changes something", short: "Changes something" },
  high_stakes: { icon: ShieldAlert, label: "High stakes: a person approves each call", short: "High stakes" },
};

/** "Get order" is get_order. Model providers accept only these characters in a tool's name. */
export const toolName = (typed: string) =>
  typed.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^a-z0-9-]+/g, "_").slice(0, 64).replace(/^_|_$/g, "");

export function unusedName(name: string, taken: string[]): string {
  let free = name;
  for (let number = 2; taken.includes(free); number++) free = `${name.slice(0, 60)}_${number}`;
  return free;
}
