import { writeFile } from 'node:fs/promises';

/** Gives a function that writes a report to the file of `--json`, if there is one. */
export const saveTo = (file: string | undefined) => async (report: object) => {
  if (file) await writeFile(file, `${JSON.stringify(report, null, 2)}\n`);
};
