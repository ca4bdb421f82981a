// Each team's last task goes to another vendor's agent. A fault can take its conversation back a step, so it has no
// fixed script: it makes whichever of its files its conversation does not say that it has made.
import { bash, setTask } from '../support/model.ts';

export const ACP_WORKER = 'task-5';
export const ACP_ENTRIES = { scripted: { args: ['--steers'] } };
export const ACP_FILES = ['acp-1.txt', 'acp-2.txt', 'acp-3.txt'];
export const ACP_LETTERS = ['letter:acp:1', 'letter:acp:2'];

export function acpReply(rig, { heard }) {
  const stray = `setsid bash -c "exec -a '${rig.dir}/stray' sleep 900" >/dev/null 2>&1 &`;
  const next = ACP_FILES.find((name) => !heard.includes(`made ${name}`));
  if (next) return [bash(`${stray} echo ${next} >${next}; sleep 0.2; echo made $(cat ${next})`)];
  // It goes on until its mail has come, so mail that it never hears leaves its task open.
  if (!ACP_LETTERS.every((letter) => heard.includes(letter))) return [bash('sleep 0.2; echo $RANDOM')];
  return heard.includes('Task 5 is completed') ? 'Done.' : [setTask(5, 'completed')];
}

/** It runs ahead of Muster, which has certainly saved a call only once it has allowed the next. */
export const provesProgress = ({ body }) =>
  [-1, -3].every((place) => body.messages.at(place)?.content[0].type === 'tool_result');
