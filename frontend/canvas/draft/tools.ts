/** Edits to the file's actions, which the screen calls tools. Each keeps the agents' lists right. */
import { kindOf } from "../graph/reading";
import type { Action, Block } from "../graph/types";
import { draft, edit } from "./store";

export function withTools(block: Block, change: (names: string[]) => string[]): Block {
  const settings = { ...block.settings };
  for (const [key, schema] of Object.entries(kindOf(draft(), block).settings.properties ?? {})) {
    if (schema["x-widget"] === "tools") settings[key] = change(Array.isArray(settings[key]) ? (settings[key] as string[]) : []);
  }
  return { ...block, settings };
}

export function addTools(tools: Action[], agent?: string): void {
  edit((file) => ({
    ...file,
    actions: [...file.actions, ...tools],
    blocks: file.blocks.map((block) => (block.id === agent ? withTools(block, (names) => [...new Set([...names, ...tools.map((tool) => tool.name)])]) : block)),
  }));
}

export function replaceTool(name: string, tool: Action): void {
  edit((file) => ({
    ...file,
    actions: file.actions.map((action) => (action.name === name ? tool : action)),
    blocks: file.blocks.map((block) => withTools(block, (names) => names.map((toolName) => (toolName === name ? tool.name : toolName)))),
    ...(file.practice && {
      practice: file.practice.map((scene) => ({
        ...scene,
        calls: scene.calls?.map((call) => (call.tool === name ? { ...call, tool: tool.name } : call)),
        calls_after_help: scene.calls_after_help?.map((call) => (call.tool === name ? { ...call, tool: tool.name } : call)),
      })),
    }),
  }));
}

export function removeTool(name: string): void {
  edit((file) => ({
    ...file,
    actions: file.actions.filter((action) => action.name !== name),
    blocks: file.blocks.map((block) => withTools(block, (names) => names.filter((toolName) => toolName !== name))),
  }));
}
