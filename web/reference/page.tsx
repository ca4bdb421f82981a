import { type ReactNode, useEffect, useState } from 'react';
import type { ACCESS, Access } from '../../schema/api/token.ts';
import { useQuery } from '../data/query.ts';
import { useClient } from '../data/session.ts';
import { asJson } from '../format.ts';
import { CopyableCommand } from '../ui/copy.tsx';
import { Disclosure } from '../ui/disclosure.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { curlOf } from './curl.ts';
import { type Content, type OpenApi, type Route, routesOf } from './document.ts';
import { Fields, NamedSchemas, Property, typeOf } from './schema.tsx';

/** schema/api/token.ts would bring zod into the bundle. The type holds this copy to its values. */
const TOKENS: typeof ACCESS = {
  admin: 'the admin token',
  person: "the admin token, or a person's",
  any: 'a token',
  installation: 'a token for all teams',
  team: "the team's token",
  self: "the team's token, or that member's own",
  member: "the team's token, or a member's",
};

const titled = (group: string): string => group.charAt(0).toUpperCase() + group.slice(1);

export function ReferencePage(): ReactNode {
  const client = useClient();
  const query = useQuery(['openApi'], async (signal) => (await client.openApi(signal)) as unknown as OpenApi);
  return (
    <>
      <title>API reference · Muster</title>
      <Loaded query={query} what="the API's description">
        {(api) => (
          <NamedSchemas value={api.components.schemas}>
            <Reference api={api} />
          </NamedSchemas>
        )}
      </Loaded>
    </>
  );
}

function Reference({ api }: { api: OpenApi }): ReactNode {
  const [search, setSearch] = useState('');
  // The browser looked for the fragment before there was anything to find.
  useEffect(() => void document.getElementById(location.hash.slice(1))?.scrollIntoView(), []);
  const words = search.toLowerCase().split(/\s+/);
  const routes = routesOf(api).filter(({ method, path, id, summary }) =>
    words.every((word) => `${method} ${path} ${id} ${summary}`.toLowerCase().includes(word)),
  );
  const groups = [...new Set(routes.map(({ group }) => group))].sort(
    (a, b) => Number(a === 'server') - Number(b === 'server'),
  );
  return (
    <div className="reference">
      <nav aria-label="Resources">
        <input
          type="search"
          aria-label="Find a route"
          placeholder="Find a route"
          onChange={({ target }) => setSearch(target.value)}
        />
        {groups.map((group) => (
          <a key={group} href={`#${group}`}>
            {titled(group)}
          </a>
        ))}
      </nav>
      <div className="stack">
        <header className="heading">
          <h1>API reference</h1>
          <span className="muted">Muster {api.info.version}</span>
          <a className="button end" href="/openapi.json">
            openapi.json
          </a>
        </header>
        <p className="muted">
          Send <code>Authorization: Bearer TOKEN</code> and JSON. A list is <code>{'{ data, nextCursor }'}</code>,
          oldest first. An error is a problem, with a stable <code>code</code> and a <code>detail</code> that names the
          cause.
        </p>
        {groups.length === 0 && <Empty title="No route matches" />}
        {groups.map((group) => (
          <div key={group} id={group}>
            <Panel title={titled(group)}>
              {routes.map((route) => route.group === group && <RouteEntry key={route.id} route={route} />)}
            </Panel>
          </div>
        ))}
      </div>
    </div>
  );
}

function RouteEntry({ route }: { route: Route }): ReactNode {
  const { id, method, path, summary, security, parameters = [], requestBody, responses } = route;
  const token = security ? (TOKENS[route['x-access'] as Access] ?? 'a token') : 'no token';
  return (
    <Disclosure
      id={id}
      className="route"
      startsOpen={location.hash === `#${id}`}
      summary={
        <>
          <b className={`method ${method}`}>{method}</b>
          <code>{path}</code>
          <span className="muted">{summary}</span>
        </>
      }
    >
      <div className="body">
        <p className="muted">
          <a href={`#${id}`}>
            <code>{id}</code>
          </a>{' '}
          needs {token}.
        </p>
        <h3>Example</h3>
        <CopyableCommand command={curlOf(route, location.origin)} />
        {parameters.length > 0 && <h3>Parameters</h3>}
        {parameters.map(({ name, schema, required, in: place }) => (
          <Property key={name} name={name} schema={schema} place={place} isRequired={required} isInput />
        ))}
        {requestBody && <Payload title="Body" content={requestBody.content} isInput />}
        {Object.entries(responses).map(([status, { description, content }]) =>
          status === 'default' ? (
            <Disclosure key={status} summary="Errors">
              <Payload title={description} content={content} />
            </Disclosure>
          ) : (
            <Payload key={status} title={`${status} ${description}`} content={content} />
          ),
        )}
      </div>
    </Disclosure>
  );
}

function Payload({
  title,
  content,
  isInput = false,
}: {
  title: string;
  content?: Content;
  isInput?: boolean;
}): ReactNode {
  const { schema, example } = Object.values(content ?? {})[0] ?? {};
  return (
    <>
      <h3>
        {title} {schema && <code className="type">{typeOf(schema)}</code>}
      </h3>
      {example !== undefined && !isInput && (
        <Disclosure className="property" summary="Example answer">
          <div className="code example">{asJson(example)}</div>
        </Disclosure>
      )}
      {schema && <Fields schema={schema} isInput={isInput} />}
    </>
  );
}
