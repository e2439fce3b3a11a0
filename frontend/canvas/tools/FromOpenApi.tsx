import { useState } from "react";

import type { Action } from "../graph/types";
import { Field } from "../parts/Field";
import { Frame } from "./Frame";
import { ConnectionField } from "./KindFields";
import { addLabel, type Offer, Offers, type Ticked, tickedTools } from "./Offers";
import { mistakeNote } from "./SourceField";
import { useImport } from "./useImport";

const MAX_FILE_BYTES = 5_000_000;

const inBase64 = (file: File) =>
  new Promise<string>((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(typeof reader.result === "string" ? (reader.result.split("base64,")[1] ?? "") : "");
    reader.readAsDataURL(file);
  });

export function FromOpenApi({ onAdd }: { onAdd: (tools: Action[]) => void }) {
  const { busy, refusal, setRefusal, ask } = useImport<{ address: string; offers: Offer[] }>("openapi");
  const [offers, setOffers] = useState<Offer[]>([]);
  const [ticked, setTicked] = useState<Ticked>(new Map());
  const [address, setAddress] = useState("");
  const [connection, setConnection] = useState("");

  async function read(file?: File) {
    setOffers([]);
    setTicked(new Map());
    if (!file) return;
    if (file.size > MAX_FILE_BYTES) return setRefusal("This file is too large. An OpenAPI file may have at most 5 MB.");
    const reply = await ask({ base64: await inBase64(file) });
    setOffers(reply?.offers ?? []);
    setAddress(reply?.address ?? "");
  }

  const add = () => onAdd(tickedTools(offers, ticked).map((tool) => ({ ...tool, connection, url: address.trim().replace(/\/+$/, "") + (tool.url ?? "") })));

  return (
    <Frame action={ticked.size ? addLabel(ticked) : undefined} onSubmit={() => ticked.size && add()}>
      <Field label="OpenAPI file" hint="Also called a Swagger file. Its name ends in .json, .yaml or .yml." notes={mistakeNote(refusal)} invalid={!!refusal}>
        {(wiring) => <input {...wiring} type="file" disabled={busy} onChange={({ target }) => void read(target.files?.[0])} />}
      </Field>
      {busy && <p className="notice" role="status"><span className="spinner" /> Reading the file…</p>}
      {offers.length > 0 && (
        <>
          <div className="halves">
            <Field label="Address of the service">
              {(wiring) => <input {...wiring} required inputMode="url" maxLength={500} placeholder="https://api.shop.example/v1" value={address} onChange={({ target }) => setAddress(target.value)} />}
            </Field>
            <ConnectionField value={connection} onChange={setConnection} />
          </div>
          <Offers {...{ offers, ticked }} onChange={setTicked} />
        </>
      )}
    </Frame>
  );
}
