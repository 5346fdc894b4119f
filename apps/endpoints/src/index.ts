import { aborted, lead, type Service } from '@tender/service';

export const endpointsService: Service<Record<string, never>> = {
  name: 'endpoints',
  settings: {},
  async run(context) {
    await lead(context, async (term) => {
      context.setPhase('active');
      await aborted(AbortSignal.any([context.signal, term.signal]));
      return true;
    });
  },
};
