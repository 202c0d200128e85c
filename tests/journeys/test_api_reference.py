def test_the_reference_works_under_the_policy_with_no_other_host(demo, new_page):
    page = new_page(base_url=demo.url)
    page.goto("/v1/docs")
    operation = page.locator(".opblock", has=page.locator('[data-path="/v1/files"]'))
    operation.locator(".opblock-summary-control").click()
    operation.get_by_text("name_contains", exact=True).wait_for()
    assert not page.get_by_role("button", name="Try it out").count()
