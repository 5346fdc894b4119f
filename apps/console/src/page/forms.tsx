import type { TargetedSubmitEvent } from 'preact';
import { saveToken } from './polling.js';
import { goTo } from './route.js';

/** The text of a form's one field. The form itself is never sent, so nothing typed gets into a URL. */
function takeText(event: TargetedSubmitEvent<HTMLFormElement>): string {
  event.preventDefault();
  return event.currentTarget.querySelector('input')?.value.trim() ?? '';
}

export function SearchForm() {
  return (
    <form role="search" onSubmit={(event) => goTo({ search: takeText(event).toLowerCase() })}>
      <input
        type="search"
        aria-label="Find a pod or node"
        placeholder="Find a pod or node"
        required
        maxLength={253}
      />
    </form>
  );
}

export function TokenForm({ refused, onGiven }: { refused: boolean; onGiven: () => void }) {
  const give = (event: TargetedSubmitEvent<HTMLFormElement>) => {
    saveToken(takeText(event));
    onGiven();
  };
  return (
    <form class="card notice" onSubmit={give}>
      <h2>This console needs a token</h2>
      <p class="faint">
        It is in the file that <code>--console-token-file</code> names, and is kept until you close this tab.
      </p>
      <p class="controls">
        <input
          type="password"
          aria-label="Token"
          placeholder="Token"
          autofocus
          required
          pattern="\s*[!-~]+\s*"
        />
        <button type="submit">Unlock</button>
      </p>
      {refused && (
        <p class="problem" role="alert">
          That is not the token.
        </p>
      )}
    </form>
  );
}
