addEventListener('fetch', event => event.respondWith(answer(event.request)));

async function answer(request) {
  const url = new URL(request.url);
  switch (url.pathname) {
    case '/echo':
      return new Response(request.body, { status: 201, headers: { 'x-method': request.method } });
    case '/fetch':
      try {
        const upstream = await fetch(url.searchParams.get('url'), { method: 'POST', body: await request.text() });
        return new Response(`${upstream.status} ${await upstream.text()}`);
      } catch (error) {
        return new Response('refused', { status: 502 });
      }
    case '/spin':
      for (;;);
  }
  return new Response(`hello ${url.search}`);
}
