/** The tools that a file or a server has, to be ticked and marked. */
import { useState } from "react";

import { useDraft } from "../draft/store";
import { inWords } from "../graph/reading";
import type { Action, Effect } from "../graph/types";
import { Group } from "../parts/Field";
import { SearchBox } from "../parts/SearchBox";
import { EFFECTS, MAX_TOOLS } from "./words";

export type Offer = { tool: Action; about: string; note: string; is_usable: boolean };
/** By the tool's name. */
export type Ticked = Map<string, Effect>;

const MAX_SHOWN = 100;

export const tickedTools = (offers: Offer[], ticked: Ticked): Action[] =>
  offers.flatMap(({ tool }) => (ticked.has(tool.name) ? [{ ...tool, effect: ticked.get(tool.name) ?? tool.effect }] : []));

export const addLabel = ({ size }: Ticked) => (size > 1 ? `Add ${size} tools` : "Add the tool");

export function Offers({ offers, ticked, onChange }: { offers: Offer[]; ticked: Ticked; onChange: (ticked: Ticked) => void }) {
  const [query, setQuery] = useState("");
  const isFull = useDraft((now) => now.file.actions.length + ticked.size >= MAX_TOOLS);
  const found = offers.filter(({ tool, about }) => `${inWords(tool.name)} ${about}`.toLowerCase().includes(query.trim().toLowerCase()));
  const mark = (name: string, effect?: Effect) => onChange(effect ? new Map(ticked).set(name, effect) : new Map([...ticked].filter(([other]) => other !== name)));

  return (
    <Group label="Tools to add" hint={isFull ? `A workflow can have at most ${MAX_TOOLS} tools.` : "Tick only what the agent needs. What is not known to be harmless counts as a change."}>
      <div className="rows">
        {offers.length > 8 && <SearchBox label="Search the tools" {...{ query, setQuery }} onEnter={() => undefined} />}
        <ul className="tools offers">
          {found.slice(0, MAX_SHOWN).map(({ tool: { name, effect }, about, note, is_usable }) => (
            <li key={name}>
              <label>
                <input type="checkbox" checked={ticked.has(name)} disabled={!is_usable || (isFull && !ticked.has(name))} onChange={({ target }) => mark(name, target.checked ? effect : undefined)} />
                <span><strong>{inWords(name)}</strong><small>{about}</small>{note && <small data-note>{note}</small>}</span>
              </label>
              {ticked.has(name) && (
                <select aria-label={`Effect of ${inWords(name)}`} value={ticked.get(name)} onChange={({ target }) => mark(name, target.value as Effect)}>
                  {Object.entries(EFFECTS).map(([value, { short }]) => <option key={value} value={value}>{short}</option>)}
                </select>
              )}
            </li>
          ))}
        </ul>
        {found.length > MAX_SHOWN && <p className="hint">And {found.length - MAX_SHOWN} more. Search to find them.</p>}
        {!found.length && <p className="hint">No tool matches. Try another word.</p>}
      </div>
    </Group>
  );
}
