const PARENT_CHECK_MS = 200;

/** Makes `npm start` and `npm run tender` behave as the command itself would. */
export function actAsIfRunDirectly(): void {
  const { npm_lifecycle_event: script = '', npm_package_name: name, INIT_CWD: typedIn } = process.env;
  if (name !== 'tender' || !['start', 'tender'].includes(script)) return;
  // npm runs scripts in the checkout's root, so go back to where the user ran npm for relative paths to work.
  if (typedIn) process.chdir(typedIn);
  // npm passes on every signal but SIGKILL, which would leave us holding the data folder.
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || process.exit(137), PARENT_CHECK_MS).unref();
}
