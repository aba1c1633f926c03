package browser

// activityCases gives the page's own modules views that would take minutes to bring about. It returns what is wrong.
const activityCases = `
const [{sceneOf, queuedAt}, {News}] = await Promise.all([import('./scene.js'), import('./news.js')]);
const nodes = ['a', 'b', 'c'].map((name) => ({name, role: 'role_station', up: true}));
const site = (name, parts) => ({name, hub: 'hub', clients: [], clientCount: 0, workers: [], workerCount: 0, agents: [], ...parts});
const agent = (id, state, at) => ({id, name: id, state: 'agent_state_' + state, site: at, position: 0, ended: 2n});
const news = new News(), wrong = [];
let scene;
const see = (sites, locks = []) => news.take(scene = sceneOf({time: 1n, status: {nodes}, sites, locks, forces: [], alone: ''}, scene));
const says = (text) => [...news.notable, ...news.routine].some((line) => line.text === text);
const expect = (claim, met) => met || wrong.push(claim);
const lentTo = (station) => [{name: 'lift', site: '', lentTo: station, holders: [], waiters: []}];

see([site('a', {agents: [agent('tour', 'running', 'a')]}), site('b'), site('c')], lentTo('a'));
see([site('a', {agents: [agent('tour', 'moving', 'c')]}), site('b')], lentTo('c'));
expect('nothing moves to a site that is silent', !says('Agent tour moved to c') && !says('Baton lift moved to c'));
expect('an agent on its way is drawn where it waits', scene.places.get('a').agents.length === 1 && scene.places.get('c').agents.length === 0);

for (let i = 0; i < 500; i++) {
	const busy = {clients: ['robot'], clientCount: 1, agents: [agent('job' + i, 'failed', 'a')]};
	see([site('a', i % 2 ? busy : {}), site('b', i % 2 ? {} : busy)], lentTo(i % 2 ? 'a' : 'b'));
}
expect('the latest moves and failed agents are told', says('robot moved to a') && says('Baton lift moved to a') && says('Agent job499 has failed'));
expect('they push no outage out', says('c has stopped answering'));
expect('the lists stay short', news.notable.length + news.routine.length < 50);

see([site('a', {agents: [agent('tour', 'moving', 'c')]}), site('b'), site('c', {agents: [agent('tour', 'queued', 'c')]})]);
expect('an arrival is told once its site confirms it', says('Agent tour moved to c'));

see([site('a', {agents: [agent('tour', 'running', 'c')]}), site('b'), site('c')]);
expect('an old word of its home draws no agent at a site that does not list it', scene.agents[0].unsure && scene.places.get('c').agents.length === 0);

const queue = ['x', 'y', 'z'].map((id) => agent(id, 'queued', 'a'));
see([site('a', {agents: queue, workers: [{waiting: 1}], workerCount: 1})]);
expect('the count of the queued is that of the rows', queuedAt(scene.places.get('a')).queued === 3);
see([site('a', {agents: queue, moreAgents: true, workers: [{waiting: 70}], workerCount: 1})]);
expect('a list that is cut short gives a lower bound', queuedAt(scene.places.get('a')).queued === 70 && queuedAt(scene.places.get('a')).more);
return wrong.join('; ');
`
