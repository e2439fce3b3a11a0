/** A workflow with the blocks at which its runs stall, the worst in view. Each leads to those runs. */
import { type FocusEvent, useState } from "react";

import type { Stalls } from "./board/elements";
import type { Picture } from "./graph/types";
import { Strip } from "./Strip";

export type StallPicture = Picture & { stalls: Stalls[] };

export function StallCanvas({ stalls, ...picture }: StallPicture) {
  const [around, setAround] = useState(stalls[0]?.block);
  // Only for the keyboard: a block must not move away under the pointer.
  const follow = ({ target }: FocusEvent<HTMLElement>) => {
    if (target.dataset.block && target.matches(":focus-visible")) setAround(target.dataset.block);
  };
  return (
    <div className="stall-strip" onFocus={follow}>
      <Strip picture={picture} label="The blocks at which runs stall" around={around} marksOf={(block) => ({ stalls: stalls.find((stall) => stall.block === block) })} />
    </div>
  );
}
