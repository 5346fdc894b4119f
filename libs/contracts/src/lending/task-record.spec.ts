import { expect, test } from 'vitest';
import { NAMES } from '../names.js';
import { annotationsOfTask, readTaskRecord, type TaskRecord } from './task-record.js';

const RECORD: TaskRecord = {
  taskId: 'uid-1.42',
  agent: 'agent',
  ports: [{ container: 'app', protocol: 'TCP', containerPort: 80, hostPort: 31000 }],
};

test('a record is read as it was written, and a pod may have none', () => {
  expect(readTaskRecord('uid-1', annotationsOfTask(RECORD))).toEqual(RECORD);
  expect(readTaskRecord('uid-1')).toBeUndefined();
  expect(readTaskRecord('uid-1', { [NAMES.formatAnnotation]: '1' })).toBeUndefined();
});

test.each([
  [NAMES.formatAnnotation, '2'],
  [NAMES.formatAnnotation, undefined],
  [NAMES.taskAnnotation, 'uid-2.42'],
  [NAMES.taskAnnotation, 'uid-1.4/2'],
  [NAMES.taskAnnotation, undefined],
  [NAMES.agentAnnotation, ''],
  [NAMES.portsAnnotation, '['],
  [NAMES.portsAnnotation, '[{"hostPort":0}]'],
  [NAMES.portsAnnotation, undefined],
])('%s as %j is named as the damage', (key, value) => {
  expect(readTaskRecord('uid-1', { ...annotationsOfTask(RECORD), [key]: value })).toEqual({
    damage: expect.stringContaining(key),
  });
});
