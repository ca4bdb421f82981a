import type { ReactNode } from 'react';
import { AccessContext } from './data/access.tsx';
import { Cache } from './data/cache.tsx';
import { useCall } from './data/query.ts';
import { ClientContext, type Session, signOut, useSession } from './data/session.ts';
import { SignInPage } from './pages/sign-in.tsx';
import { ReferencePage } from './reference/page.tsx';
import { Link, usePath } from './router.tsx';
import { SECTIONS } from './sections.tsx';
import { SignedIn } from './ui/signed-in.tsx';
import { Boundary, EmptyPanel, Loaded, Loading } from './ui/states.tsx';
import { ThemeSwitch } from './ui/theme.tsx';

export function App(): ReactNode {
  const session = useSession();
  if (session.status !== 'in')
    return (
      <Cache key="out">
        <Site session={session} />
      </Cache>
    );
  return (
    <Cache key={session.id}>
      <ClientContext value={session.client}>
        <Site session={session} />
      </ClientContext>
    </Cache>
  );
}

function Site({ session }: { session: Session }): ReactNode {
  const path = usePath();
  const [first = 'teams'] = path;
  const access = useCall('getAccess', {}, { isWanted: session.status === 'in' });
  const section = SECTIONS.find(({ name }) => name === first);
  const listed = SECTIONS.filter(({ title, needs }) => title && access.value?.operations.includes(needs));
  const page = (): ReactNode => {
    if (!section) return <ReferencePage />;
    if (session.status === 'redeeming') return <Loading what="Signing in" />;
    if (session.status === 'out') return <SignInPage reason={session.reason} />;
    return (
      <Loaded query={access.value ? { value: access.value } : access} what="what this token may do">
        {(value) => (
          <AccessContext value={value}>
            {value.operations.includes(section.needs) ? (
              <section.Page path={path.slice(1)} />
            ) : (
              <EmptyPanel title="This page is not for this token">Sign in with another to use it.</EmptyPanel>
            )}
          </AccessContext>
        )}
      </Loaded>
    );
  };
  return (
    <>
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <header className="top">
        <Link to="/" className="brand">
          Muster
        </Link>
        <nav aria-label="Site">
          {listed.map(({ name, title }) => (
            <Link key={name} to={name === 'teams' ? '/' : `/${name}`} isCurrent={name === first}>
              {title}
            </Link>
          ))}
          <Link to="/reference" isCurrent={!section}>
            API reference
          </Link>
        </nav>
        <ThemeSwitch />
        {access.value && <SignedIn access={access.value} />}
        {session.status === 'in' && (
          <button type="button" className="plain" onClick={() => signOut()}>
            Sign out
          </button>
        )}
      </header>
      <main id="main" tabIndex={-1}>
        <Boundary key={path.slice(0, 2).join('/')}>{page()}</Boundary>
      </main>
    </>
  );
}
