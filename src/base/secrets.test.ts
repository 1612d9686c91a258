import { expect, test } from "vitest";
import { maskSecrets } from "./secrets.ts";

const SECRET = "Zq81xxT0pS3cretValue99";

test.each([
  `curl -H "Authorization: Bearer ${SECRET}" example.com`,
  `curl -H 'X-Api-Key: ${SECRET}' example.com`,
  `curl -u me:${SECRET} example.com`,
  `curl "example.com/?a=1&access_token=${SECRET}"`,
  `git clone https://me:${SECRET}@example.com/a`,
  `git clone https://${SECRET}@example.com/a`,
  `AWS_SECRET_ACCESS_KEY=${SECRET} aws s3 ls`,
  `export DB_PASSWORD='a ${SECRET}'`,
  `login --password ${SECRET}`,
  `mysql -u me -p${SECRET} db`,
  `echo '{"apiKey": "${SECRET}"}'`,
  `docker login -u me -p ${SECRET} example.com`,
  `redis-cli -h db -a ${SECRET} ping`,
  `npm config set //example.com/:_authToken ${SECRET}`,
  `aws configure set aws_secret_access_key ${SECRET}`,
  `echo ghp_${SECRET}`,
  `echo sk-ant-${SECRET}`,
  `echo "-----BEGIN RSA PRIVATE KEY-----\n${SECRET}\n-----END RSA PRIVATE KEY-----"`,
])("%j is masked", (text) => {
  expect(maskSecrets(text)).not.toContain(SECRET);
  expect(maskSecrets(text)).toContain("[masked]");
});

test("a known value is masked wherever it stands", () => {
  expect(maskSecrets("echo plain-words; make test", ["plain-words", "test"])).toBe(
    "echo [masked]; make test",
  );
});

test.each([
  "git commit --author=me -m 'fix the token parser'",
  "mkdir -p a && sort -u b",
  "docker run -p 80:80 app",
  "npm config set registry example.com",
  "ssh://git@example.com/a",
])("%j is left alone", (text) => {
  expect(maskSecrets(text)).toBe(text);
});
