import type { ReactNode } from 'react';
import { ClientContext, type Session, signOut, useSession } from './data/session.ts';
import { NewTeamPage } from './pages/new-team.tsx';
import { SignInPage } from './pages/sign-in.tsx';
import { TeamsPage } from './pages/teams.tsx';
import { ReferencePage } from './reference/page.tsx';
import { Link, usePath } from './router.tsx';
import { TeamPage } from './team/page.tsx';
import { Boundary, Loading } from './ui/states.tsx';
import { ThemeSwitch } from './ui/theme.tsx';

export function App(): ReactNode {
  const session = useSession();
  const path = usePath();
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
          <Link to="/" isCurrent={path[0] !== 'reference'}>
            Teams
          </Link>
          <Link to="/reference" isCurrent={path[0] === 'reference'}>
            API reference
          </Link>
        </nav>
        <ThemeSwitch />
        {session.status === 'in' && (
          <button type="button" className="plain" onClick={() => signOut()}>
            Sign out
          </button>
        )}
      </header>
      <main id="main" tabIndex={-1}>
        <Boundary key={path.slice(0, 2).join('/')}>
          <Page session={session} path={path} />
        </Boundary>
      </main>
    </>
  );
}

/** The server lists the same first segments, in server/routes/dashboard.ts. */
function Page({ session, path: [section, team, view, item] }: { session: Session; path: string[] }): ReactNode {
  if (section === 'reference') return <ReferencePage />;
  if (session.status === 'redeeming') return <Loading what="Signing in" />;
  if (session.status === 'out') return <SignInPage reason={session.reason} />;
  return (
    <ClientContext value={session.client}>
      {section === 'new' ? <NewTeamPage /> : team ? <TeamPage name={team} view={view} item={item} /> : <TeamsPage />}
    </ClientContext>
  );
}
