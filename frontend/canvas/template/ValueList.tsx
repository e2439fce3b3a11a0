import { useEffect, useMemo, useState } from "react";

import { refreshChoices } from "../draft/choices";
import { useDraft } from "../draft/store";
import { blockById } from "../graph/reading";
import { matches } from "../graph/search";
import { Option } from "../parts/Option";
import { SearchBox } from "../parts/SearchBox";
import { requesterValues, valuesFor } from "./values";

const MAX_SHOWN = 100;
// Not every run has a verified requester, so they are offered only where they say whose record is meant.
const REACH_RECORDS = ["table", "tool", "http"];

/** The inside of a drop-down: the values that a block can use, each with a sample from a recent run. */
export function ValueList({ block, onlyLists, onPick }: { block: string; onlyLists?: boolean; onPick: (path: string) => void }) {
  const now = useDraft();
  const [query, setQuery] = useState("");
  useEffect(() => void refreshChoices(), []);
  const all = useMemo(() => {
    const earlier = valuesFor(now, block);
    return [...earlier, ...(earlier.length && REACH_RECORDS.includes(blockById(now.file, block)?.type ?? "") ? requesterValues(now) : [])].filter((value) => !onlyLists || value.isList);
  }, [now, block, onlyLists]);
  const found = all.filter(({ label }) => matches(label, query));
  const none = onlyLists ? "No earlier block gives a list. Link one that does, such as a Start that takes files." : "Link an earlier block to this one, and its values appear here.";

  return (
    <>
      <SearchBox label="Search values" {...{ query, setQuery }} onEnter={() => found[0] && onPick(found[0].path)} />
      {!found.length && <p>{all.length ? "No value has that name." : none}</p>}
      {found.slice(0, MAX_SHOWN).map(({ path, label, sample, hint }) => (
        <Option key={path} className={sample === undefined ? "value-option" : "value-option sampled"} about={sample ?? hint} onClick={() => onPick(path)}>
          <span className="chip">{label}</span>
        </Option>
      ))}
      {found.length > MAX_SHOWN && <p>Search to see the other {found.length - MAX_SHOWN}.</p>}
      {found.length > 0 && all.every(({ sample }) => sample === undefined) && <p>After a test run, a sample shows beside each value.</p>}
    </>
  );
}
