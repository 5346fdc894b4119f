import { aborted } from '@tender/async';
import { CLUSTER_QUESTION, INVITATION_REQUEST, QUESTION } from '@tender/contracts';
import type { Service } from '@tender/service';
import { Desk } from './desk.js';
import { Registrar } from './invitations/registrar.js';
import { answerQuestions } from './questions/answer.js';
import { GATEWAY_SETTINGS } from './settings.js';

/** Answers the commands of callers who have only a kubeconfig. Any number can run, with no leader. */
export const gatewayService: Service<typeof GATEWAY_SETTINGS> = {
  name: 'gateway',
  settings: GATEWAY_SETTINGS,

  async run(context) {
    const registrar = await Registrar.open(context);
    const answer = answerQuestions(context.bus);
    const desks = [
      new Desk(context, QUESTION, answer),
      new Desk(context, CLUSTER_QUESTION, answer),
      ...(registrar ? [new Desk(context, INVITATION_REQUEST, (spec) => registrar.answer(spec))] : []),
    ];
    Promise.all(desks.map(({ synced }) => synced)).then(
      () => context.setPhase('active'),
      () => context.log.debug('stopped before the requests were listed'),
    );
    await aborted(context.signal);
    await Promise.all(desks.map((desk) => desk.finish()));
    await registrar?.close();
  },
};
