// Medplum's router and memory repository over HTTP on loopback: `node server.js [PORT]` prints the base address.
// The router has no HTTP, capability statement, next links or $export, so those are made here.
import { createServer } from 'node:http';
import { parse } from 'node:querystring';
import { getStatus, indexSearchParameterBundle, indexStructureDefinitionBundle, notFound } from '@medplum/core';
import { readJson } from '@medplum/definitions';
import { FhirRouter, MemoryRepository } from '@medplum/fhir-router';

const definitions = readJson('fhir/r4/profiles-resources.json');
indexStructureDefinitionBundle(readJson('fhir/r4/profiles-types.json'));
indexStructureDefinitionBundle(definitions);
indexSearchParameterBundle(readJson('fhir/r4/search-parameters.json'));

const TYPES = process.env.LISTED_TYPES?.split(' ') ??
  definitions.entry.map((one) => one.resource).filter((one) => one.kind === 'resource' && !one.abstract).map((one) => one.type);
const PAGE = 20, LARGEST_PAGE = 1000, LINES_PER_FILE = 100;
const router = new FhirRouter(), repo = new MemoryRepository(), exports = new Map();

const operation = [{ name: 'export', definition: 'http://hl7.org/fhir/uv/bulkdata/OperationDefinition/export' }];
const capabilities = {
  resourceType: 'CapabilityStatement', status: 'active', date: '2025-01-01', kind: 'instance',
  fhirVersion: '4.0.1', format: ['json'], implementation: { description: 'A test server' },
  rest: [{
    mode: 'server', operation, interaction: [{ code: 'transaction' }, { code: 'batch' }],
    resource: TYPES.map((type) => (['Patient', 'Group'].includes(type) ? { type, operation } : { type })),
  }],
};

async function route(method, url, body, headers) {
  const request = { method, url, body, headers, pathname: '', params: {}, query: {}, config: { transactions: true } };
  const [outcome, resource] = await router.handleRequest(request, repo);
  const version = resource?.meta?.versionId;
  return [getStatus(outcome), resource ?? outcome, version ? { ETag: `W/"${version}"` } : {}];
}

async function search(base, type, query) {
  const count = Math.min(Number(query.get('_count') ?? PAGE), LARGEST_PAGE), offset = Number(query.get('_offset') ?? 0);
  query.set('_count', count);
  const [status, page] = await route('POST', `${type}/_search`, parse(query.toString()));
  if (status === 200 && count && offset + count < page.total) {
    query.set('_offset', offset + count);
    page.link = [{ relation: 'next', url: `${base}/${type}?${query}` }];
  }
  return [status, page];
}

async function kickOff(base, [level, group], query) {
  const members = level === 'Group' && (await repo.readResource('Group', group)).member.map((one) => one.entity.reference);
  const isWanted = (one) => {
    const patient = one.resourceType === 'Patient' ? `Patient/${one.id}` : (one.subject ?? one.patient)?.reference;
    return level === '$export' || (patient && (!members || members.includes(patient)));
  };
  const files = [], id = repo.generateId();
  for (const type of query.get('_type')?.split(',') ?? TYPES) {
    const found = (await repo.searchResources({ resourceType: type })).filter(isWanted);
    while (found.length) files.push({ type, resources: found.splice(0, LINES_PER_FILE) });
  }
  exports.set(id, { files, polls: 0, transactionTime: new Date().toISOString(), request: `${base}/$export?${query}` });
  return [202, '', { 'Content-Location': `${base}/_exports/${id}` }];
}

function exported(base, method, id, file) {
  const job = exports.get(id);
  if (!job) return [404, notFound];
  if (method === 'DELETE') return exports.delete(id), [202, ''];
  if (file) {
    const lines = job.files[file].resources.map((one) => JSON.stringify(one) + '\n');
    return [200, lines.join(''), { 'Content-Type': 'application/fhir+ndjson' }];
  }
  if (!job.polls++) return [202, '', { 'Retry-After': '1' }];
  const output = job.files.map(({ type, resources }, n) => ({ type, count: resources.length, url: `${base}/_exports/${id}/${n}` }));
  return [200, { transactionTime: job.transactionTime, request: job.request, requiresAccessToken: true, output, error: [] }];
}

async function answer({ method, url, headers }, text) {
  const base = `http://${headers.host}/fhir`, { pathname, search: rest, searchParams } = new URL(url, base);
  if (method === 'POST' && pathname === '/reset') return repo.clear(), exports.clear(), [200, ''];
  const [, root, ...path] = pathname.split('/');
  if (root !== 'fhir') return [404, notFound];
  if (path[0] === 'metadata') return [200, capabilities];
  if (path.at(-1) === '$export') return kickOff(base, path, searchParams);
  if (path[0] === '_exports') return exported(base, method, path[1], path[2]);
  if (method === 'POST' && path[1] === '_search') return search(base, path[0], new URLSearchParams(text));
  if (method === 'GET' && path.length === 1 && path[0]) return search(base, path[0], searchParams);
  return route(method, path.join('/') + rest, text ? JSON.parse(text) : undefined, headers);
}

const server = createServer(async (request, response) => {
  const text = Buffer.concat(await request.toArray()).toString();
  const [status, body, headers] = await answer(request, text).catch((error) => [
    error.outcome ? getStatus(error.outcome) : 400,
    error.outcome ?? { resourceType: 'OperationOutcome', issue: [{ severity: 'error', code: 'invalid' }] },
  ]);
  response.writeHead(status, { 'Content-Type': 'application/fhir+json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
});
server.listen(Number(process.argv[2] ?? 0), '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/fhir`));
