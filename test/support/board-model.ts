// What a task board and mailboxes should do, with only external members, written as plainly as possible.
// Each operation returns the HTTP status that the real one should answer with.

const isOpen = ({ status }) => status === 'pending' || status === 'in_progress';

export class BoardModel {
  tasks = [];
  stopped = new Set();

  constructor(members) {
    this.members = members;
    this.inboxes = Object.fromEntries(members.map((name) => [name, []]));
  }

  task = (id) => this.tasks.find((task) => task.id === id);
  isBlocked = (task) => task.blockedBy.some((id) => !['completed', 'deleted'].includes(this.task(id).status));
  blockersOf = (task) => (task.status === 'deleted' ? [] : task.blockedBy);
  isReady = (task) => task.status === 'pending' && !this.isBlocked(task);
  waitsFor = (id, other) => id === other || this.blockersOf(this.task(id)).some((next) => this.waitsFor(next, other));
  living = () => this.members.filter((name) => !this.stopped.has(name));

  create({ blockedBy, owner = null }) {
    if (this.stopped.has(owner)) return 409;
    if (!blockedBy.every(this.task)) return 404;
    this.tasks.push({ id: String(this.tasks.length + 1), status: 'pending', owner, blockedBy: blockedBy.toSorted() });
    return 201;
  }

  claim({ owner, taskId }) {
    if (this.stopped.has(owner)) return 409;
    const isAvailable = (task) => this.isReady(task) && (task.owner ?? owner) === owner;
    const task = taskId ? this.task(taskId) : this.tasks.find(isAvailable);
    if (!task) return taskId ? 404 : 204;
    if (!isAvailable(task)) return 409;
    Object.assign(task, { status: 'in_progress', owner });
    return 200;
  }

  update({ id, status, owner, addBlockedBy, removeBlockedBy }) {
    const task = this.task(id);
    if (!task) return 404;
    if (task.status === 'deleted') return 409;
    if (status) return this.#move(task, status);
    if (owner !== undefined) return this.#assign(task, owner);
    const [blocker] = addBlockedBy ?? removeBlockedBy;
    if (!this.task(blocker)) return 404;
    if (addBlockedBy && this.waitsFor(blocker, id)) return 409;
    task.blockedBy = [...task.blockedBy.filter((other) => other !== blocker), ...(addBlockedBy ?? [])].sort();
    return 200;
  }

  #move(task, status) {
    if (status === task.status) return 200;
    if (status === 'in_progress' && !this.isReady(task)) return 409;
    if (status === 'completed' && this.isBlocked(task)) return 409;
    if (status === 'in_progress') task.owner ??= 'user';
    if (status === 'pending') task.owner = null;
    task.status = status;
    return 200;
  }

  #assign(task, owner) {
    if (owner === task.owner) return 200;
    if (this.stopped.has(owner)) return 409;
    Object.assign(task, { owner }, task.status === 'in_progress' && { status: 'pending' });
    return 200;
  }

  send({ from, to, content }) {
    const recipients = to === '*' ? this.living().filter((name) => name !== from) : [to];
    if (this.stopped.has(from) || this.stopped.has(to) || recipients.length === 0) return 409;
    for (const name of recipients)
      this.inboxes[name].push({ from, content, type: to === '*' ? 'broadcast' : 'message' });
    return 201;
  }

  acknowledge({ name, position }) {
    this.inboxes[name].splice(position, 1);
    return 200;
  }

  stop({ name }) {
    this.stopped.add(name);
    for (const task of this.tasks)
      if (task.owner === name && isOpen(task)) Object.assign(task, { status: 'pending', owner: null });
    for (const { from, content, type } of this.inboxes[name].splice(0)) {
      if (type !== 'undeliverable' && !this.stopped.has(from))
        this.inboxes[from].push({ from: name, content, type: 'undeliverable' });
    }
    return 200;
  }

  get board() {
    return this.tasks
      .filter(({ status }) => status !== 'deleted')
      .map((task) => ({
        ...task,
        ready: this.isReady(task),
        blocks: this.tasks.filter((other) => this.blockersOf(other).includes(task.id)).map(({ id }) => id),
      }));
  }

  get status() {
    if (this.tasks.length === 0) return 'idle';
    const canMove = (task) =>
      task.status === 'in_progress' || (this.isReady(task) && (task.owner !== null || this.living().length > 0));
    if (this.tasks.some(canMove)) return 'waiting';
    return this.tasks.some((task) => isOpen(task) || task.status === 'failed') ? 'stalled' : 'completed';
  }
}
