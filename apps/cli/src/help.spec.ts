import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { createProgram } from './commands.js';
import { addExamples } from './help.js';

const withDescendants = (command: Command): Command[] => [
  command,
  ...command.commands.flatMap(withDescendants),
];
const nameOf = (command: Command): string =>
  command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

function helpOf(name: string, programName = 'tender'): string {
  const program = createProgram(programName);
  addExamples(program);
  let help = '';
  withDescendants(program)
    .find((command) => nameOf(command) === name)
    ?.configureOutput({ writeOut: (text) => (help += text) })
    .outputHelp();
  return help;
}

/** The command that the line would run. It throws for an unknown flag or a wrong number of arguments. */
function commandRunBy(line: string): string | undefined {
  const program = createProgram('tender');
  let ran: string | undefined;
  for (const command of withDescendants(program).filter(({ commands }) => commands.length === 0))
    command.action(() => void (ran = nameOf(command)));
  program.parse(
    line
      .replace(/ [>|] .*/, '')
      .split(' ')
      .slice(1),
    { from: 'user' },
  );
  return ran;
}

test.each(withDescendants(createProgram('tender')).map(nameOf))('%s has examples that run it', (name) => {
  const examples =
    helpOf(name)
      .split('\nExamples:\n')[1]
      ?.match(/(?<=^ {2})tender .*/gm) ?? [];
  expect(examples).not.toEqual([]);
  for (const example of examples) expect(commandRunBy(example)).toMatch(new RegExp(`^${name}( |$)`));
});

test("a plugin's help names kubectl", () => {
  const help = helpOf('kubectl tender why', 'kubectl tender');
  expect(help).toContain('Usage: kubectl tender why ');
  expect(help).toContain('\n  kubectl tender why trainer-0\n');
});
