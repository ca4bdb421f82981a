import type { ReactNode } from 'react';
import { useAction } from '../data/action.ts';
import { signIn } from '../data/session.ts';
import { Field, Form, textIn } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';

export function SignInPage({ reason }: { reason?: string }): ReactNode {
  const { run, isBusy, error } = useAction();
  return (
    <Form
      className="sheet narrow"
      label="Sign in"
      onSubmit={(fields) => run('sign in', () => signIn(textIn(fields, 'token') ?? ''))}
    >
      <title>Sign in · Muster</title>
      <h1>Sign in</h1>
      <p className="muted">
        Open the link that <code>muster serve</code> prints, or paste a token: the one that you were given, or what{' '}
        <code>muster token</code> prints on the server. This browser keeps the token until you sign out.
      </p>
      <Field label="Token">
        <input name="token" type="password" autoComplete="current-password" required />
      </Field>
      <Failure error={error ?? reason} />
      <button type="submit" className="primary" disabled={isBusy}>
        Sign in
      </button>
    </Form>
  );
}
