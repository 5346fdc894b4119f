import { aborted } from '@tender/async';
import { CLUSTER_QUESTION, INVITATION_REQUEST, QUESTION } from '@tender/contracts';
import type { Service } from '@tender/service';
import { InvitationHandler } from './invitations/invitation-handler.js';
import { answerQuestions } from './questions/answer.js';
import { RequestController } from './request-controller.js';
import { GATEWAY_SETTINGS } from './settings.js';

/** Answers the commands of callers who have only a kubeconfig. Any number can run, with no leader. */
export const gatewayService: Service<typeof GATEWAY_SETTINGS> = {
  name: 'gateway',
  settings: GATEWAY_SETTINGS,

  async run(context) {
    const invitations = await InvitationHandler.open(context);
    const answer = answerQuestions(context.bus);
    const controllers = [
      new RequestController(context, QUESTION, answer),
      new RequestController(context, CLUSTER_QUESTION, answer),
      ...(invitations
        ? [new RequestController(context, INVITATION_REQUEST, (spec) => invitations.answer(spec))]
        : []),
    ];
    Promise.all(controllers.map(({ synced }) => synced)).then(
      () => context.setPhase('active'),
      () => context.log.debug('stopped before the requests were listed'),
    );
    await aborted(context.signal);
    await Promise.all(controllers.map((controller) => controller.finish()));
    await invitations?.close();
  },
};
